import csv
import os
import signal

import cv2
import numpy as np
import pytest

from srl import Dataset, SrlError
from srl.launches import DDS_PROFILE, CatchReal, Replay, environment
from srl_common.stamps import to_seconds
from srl_data.sources.bags import Bag
from support import cli
from support import recordings as make
from support.recordings import write_video


def read_until(process, text):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if text in line:
            return ''.join(lines)
    raise AssertionError(''.join(lines))


def predictions_in(path):
    with Bag(path) as bag:
        messages = [message for _, _, message in bag.messages(['/prediction'])]
    return [[to_seconds(message.header.stamp), *message.position] for message in messages]


@pytest.mark.slow
def test_three_processes_catch_and_a_bag_gives_the_same_predictions_again(tmp_path):
    bag, replayed = tmp_path / 'bag', tmp_path / 'replayed'
    result = cli.run('launch', 'catch_sim', 'throws:=3', 'lockstep:=true', f'record:={bag}')
    assert result.returncode == 0, result.stderr
    assert 'Caught 3 of 3 throws.' in result.stdout
    assert 'Traceback' not in result.stderr
    counts = {name: topic['count'] for name, topic in cli.figures('inspect', bag)['topics'].items()}
    assert counts['/camera/image_raw'] == counts['/odom'] == counts['/camera/camera_info']
    assert counts['/release'] == counts['/touchdown'] == 3

    assert 'drives to the ball' in cli.refusal('import', bag, '-o', tmp_path / 'data')

    summary = cli.figures('predict', 'default', bag, '-o', tmp_path / 'out.csv')
    assert summary['frames'] == counts['/camera/image_raw']
    with (tmp_path / 'out.csv').open() as file:
        columns = ('stamp_s', 'x', 'y', 'time_to_touchdown_s')
        offline = [[float(row[key]) for key in columns] for row in csv.DictReader(file) if row['x']]
    assert len(offline) > 120
    np.testing.assert_allclose(predictions_in(bag), offline, atol=1e-4, rtol=0)

    result = cli.run('launch', 'replay', f'bag:={bag}', 'lockstep:=true', f'record:={replayed}')
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(predictions_in(replayed), offline, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_a_video_that_starts_at_zero_is_replayed_on_its_own_clock(flight, tmp_path):
    video = write_video(tmp_path / 'throw.mkv', flight[1][:5], np.arange(5) / 30)
    result = cli.run('launch', 'replay', f'bag:={video}', 'lockstep:=true')
    assert 'Played 5 frames' in result.stderr
    assert 'no stamps' not in result.stderr


@pytest.mark.slow
def test_a_raw_video_is_replayed_at_the_rate_that_is_given(flight, tmp_path):
    video, replayed = tmp_path / 'throw.mjpeg', tmp_path / 'replayed'
    video.write_bytes(b''.join(cv2.imencode('.jpg', rgb)[1].tobytes() for rgb in flight[1][:4]))
    with pytest.raises(SrlError, match="camera's rate with rate_hz:="):
        Replay(bag=str(video)).nodes()
    result = cli.run('launch', 'replay', f'bag:={video}', 'rate_hz:=50', f'record:={replayed}')
    assert result.returncode == 0, result.stderr
    with Bag(replayed) as bag:
        stamps_s = [to_seconds(m.header.stamp) for _, _, m in bag.messages(['/camera/image_raw'])]
    assert stamps_s == pytest.approx([0, 0.02, 0.04, 0.06])


@pytest.mark.slow
def test_a_recording_with_no_readable_frame_is_refused_with_the_cause(ros, tmp_path):
    image = make.image(1.0, np.zeros((32, 32, 3), np.uint8))
    image.data = image.data[:100]
    bag = make.write_bag(tmp_path / 'bag', [('/camera', image, 1.0)])
    cause = 'no readable frame: 100 bytes are no 32×32'
    with pytest.raises(SrlError, match=cause):
        Replay(bag=str(bag)).nodes()
    player = ros.start('player', bag=bag)
    assert player.wait(60) == 1
    assert cause in ros.stop(player)


@pytest.mark.slow
@pytest.mark.parametrize('how', ['ctrl-c', 'early ctrl-c', 'terminate', 'kill'])
def test_ending_the_launch_ends_every_node_without_a_traceback(how):
    process = cli.start('launch', 'catch_sim', 'throws:=0', 'namespace:=robot_1')
    log = '' if how == 'early ctrl-c' else read_until(process, 'Throw 1')
    cli.wait_until(lambda: len(process.children()) == 3)
    nodes = process.children()
    if 'ctrl-c' in how:
        os.killpg(process.pid, signal.SIGINT)
    else:
        getattr(process, how)()
    log += ''.join(process.communicate(timeout=30))
    cli.assert_ended(nodes)
    assert 'Traceback' not in log
    assert how == 'early ctrl-c' or 'Caught' in log


@pytest.mark.slow
def test_a_killed_recording_is_finished_by_the_same_command(tmp_path):
    command = ('launch', 'record', f'bag:={tmp_path / "bag"}', 'throws:=5', 'scene:=empty')
    process = cli.start(*command)
    read_until(process, 'Throw 3')
    for victim in (*process.children(), process):
        victim.kill()
    process.communicate()
    kept = cli.figures('inspect', tmp_path / 'bag')
    assert kept['topics']['/touchdown']['count'] in (2, 3)
    assert kept['losses']
    assert 'other results' in cli.refusal(*command, 'seed:=1')
    for _ in range(2):
        assert cli.run(*command).returncode == 0
    assert cli.figures('import', tmp_path / 'bag', '-o', tmp_path / 'data')['episodes'] == 5
    dataset = Dataset(tmp_path / 'data')
    assert len(np.unique(dataset.targets, axis=0)) == 5


@pytest.mark.parametrize(
    ('argument', 'named'),
    [
        ('model:=nowhere', 'nowhere is not a model'),
        ('scene:=moon', 'no scene moon'),
        ('throws:=many', 'throws'),
        ('trows:=3', 'trows: unknown'),
        ('namespace:=1st', 'no digit first'),
        ('throws=3', 'name:=value'),
    ],
)
def test_a_bad_argument_stops_the_launch_before_any_node_starts(argument, named):
    assert named in cli.refusal('launch', 'catch_sim', argument)


def test_a_real_launch_refuses_a_model_of_another_frame_or_an_unscaled_unit(tmp_path):
    with pytest.raises(SrlError, match='metres_per_unit'):
        CatchReal(model='default').nodes()
    path = tmp_path / 'params.yaml'
    arguments = {'model': 'default', 'params_file': str(path), 'camera': '/usb/image/compressed'}
    path.write_text('catcher: {ros__parameters: {metres_per_unit: 0.1, field_frame: court}}')
    with pytest.raises(SrlError, match="frame 'field', not 'court'"):
        CatchReal(**arguments).nodes()
    path.write_text('catcher: {ros__parameters: {metres_per_unit: 0.1}}')
    encoder, catcher = CatchReal(**arguments).nodes()
    assert encoder.remappings == {'camera/image_raw/compressed': '/usb/image/compressed'}
    assert 'enabled' not in catcher.parameters
    assert catcher.parameters['averaged_estimates']


def test_a_real_launch_passes_on_the_streams_and_their_clock():
    usual = {'model': 'default', 'metres_per_unit': 0.1}
    encoder, catcher = CatchReal(**usual, clock_offset_s=-5, cameras='camera=/usb/image').nodes()
    assert encoder.parameters['clock_offset_s'] == catcher.parameters['clock_offset_s'] == -5
    assert encoder.parameters['cameras'] == 'camera=/usb/image'
    with pytest.raises(SrlError, match="none of the model's sensors"):
        CatchReal(**usual, sensors='arm=/joint_states.position').nodes()
    with pytest.raises(SrlError, match='give cameras:=camera=TOPIC'):
        CatchReal(**usual, camera='/one', cameras='camera=/other').nodes()


@pytest.mark.parametrize('chosen', [None, 'FASTRTPS', 'FASTDDS'])
def test_the_dds_profile_goes_by_the_names_of_jazzy_and_of_kilted(monkeypatch, chosen):
    names = ['FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE']
    for name in names:
        monkeypatch.delenv(name, raising=False)
    if chosen:
        monkeypatch.setenv(f'{chosen}_DEFAULT_PROFILES_FILE', 'own.xml')
    assert {environment()[name] for name in names} == {'own.xml' if chosen else str(DDS_PROFILE)}
