import csv
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import srl
from srl_data.sources.model_inputs import StreamChoice
from srl_encoder.encoder import Encoder
from srl_encoder.familiarity import UsualPicture
from srl_encoder.model import ModelFolder
from srl_training.prediction.run import predict
from support import cli, drawn
from support.recordings import write_video


def run(source, out, encoder=None):
    return predict(encoder or Encoder.load(), source, StreamChoice(), out, overwrite=False)


@pytest.fixture(scope='module')
def video(flight, tmp_path_factory):
    """Wider than the model's square, so that it is cropped and shrunk."""
    stamps_s, frames, _ = flight
    larger = [cv2.resize(frame, (200, 200)) for frame in frames]
    wide = [np.pad(frame, ((0, 0), (20, 20), (0, 0)), 'edge') for frame in larger]
    path = tmp_path_factory.mktemp('video') / 'flight.mp4'
    return write_video(path, wide, np.subtract(stamps_s, stamps_s[0]))


def test_the_table_holds_what_the_encoder_gives(video, tmp_path):
    figures, encoder = run(video, tmp_path / 'out.csv'), Encoder.load()
    estimates = [encoder.push(rgb, stamp_s) for stamp_s, rgb in srl.read_frames(video)]
    with (tmp_path / 'out.csv').open() as file:
        cells = [row['x'] for row in csv.DictReader(file)]
    assert cells == [f'{each.prediction[0]:.9g}' if each else '' for each in estimates]
    assert figures['predicted'] == sum(map(bool, estimates)) > 30
    assert figures['predicted'] + sum(figures['no_estimate'].values()) == len(cells)


def test_the_video_has_each_frame_at_its_time(video, tmp_path):
    cli.figures('predict', 'default', video, '-o', tmp_path / 'out.mp4')
    given, written = (list(srl.read_frames(path)) for path in (video, tmp_path / 'out.mp4'))
    np.testing.assert_allclose([s for s, _ in written], [s for s, _ in given], atol=1e-4)
    with av.open(tmp_path / 'out.mp4') as container:
        assert container.streams.video[0].average_rate == 30
    shown = cv2.resize(written[-20][1][:, :460], (240, 200), interpolation=cv2.INTER_AREA)
    assert np.median(cv2.absdiff(shown, given[-20][1])[:, 20:-20]) < 4


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        (lambda stamps_s, frames: (stamps_s[:10], frames[-10:]), 'lasts only 0.3 s'),
        (lambda stamps_s, frames: (stamps_s[::6], frames[::6]), 'come at 5 Hz'),
        (lambda stamps_s, frames: (stamps_s, frames // 50), 'unlike the training data'),
        (lambda stamps_s, frames: (stamps_s, frames[[0] * len(frames)]), 'no target'),
    ],
)
def test_it_says_why_few_frames_get_an_estimate(flight, tmp_path, caplog, change, cause):
    stamps_s, frames = change(np.subtract(flight[0], flight[0][0]), np.array(flight[1]))
    run(write_video(tmp_path / 'in.mp4', frames, stamps_s), tmp_path / 'out.csv')
    assert cause in caplog.text


def test_a_pause_between_throws_is_no_cause_for_a_warning(flight, tmp_path, caplog):
    frames = [flight[1][0]] * 100 + flight[1]
    video = write_video(tmp_path / 'in.mp4', frames, np.arange(len(frames)) / 30)
    figures = run(video, tmp_path / 'out.csv')
    assert 30 < figures['predicted'] < figures['frames'] / 2
    assert not caplog.text


@pytest.mark.parametrize(
    ('mistake', 'cause'), [(np.s_[..., ::-1], 'not BGR'), (np.s_[:, ::-1, ::-1], 'upside down')]
)
def test_it_names_the_mistake_in_an_unfamiliar_picture(tmp_path, caplog, mistake, cause):
    stamps_s, frames, _ = next(drawn.episodes('arm', 1, 0))
    model = ModelFolder()
    model.card = model.card.replace(usual_pictures=[UsualPicture.of(frames)])
    video = write_video(tmp_path / 'in.mp4', frames[mistake].copy(), stamps_s)
    run(video, tmp_path / 'out.csv', Encoder(model))
    assert cause in caplog.text


def test_another_kind_of_video_and_the_source_itself_are_not_written(video, tmp_path):
    for out, cause in ((tmp_path / 'out.avi', 'name an .mp4'), (Path(video), 'is an input')):
        with pytest.raises(srl.SrlError, match=cause):
            run(video, out)
    assert not list(tmp_path.iterdir())
