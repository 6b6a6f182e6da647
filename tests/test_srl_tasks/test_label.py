import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import srl
from srl.importing import import_sources
from srl_common.task import Window
from srl_data.dataset.splits import Part, split
from srl_data.dataset.windows import find_windows
from srl_encoder.retiming import at_instants
from srl_encoder.window import locate
from srl_tasks.catching.finding.clock import on_the_beat
from srl_tasks.catching.finding.flights_file import FlightsFile, flights_path
from srl_tasks.catching.finding.judging import STOPPED
from srl_tasks.catching.finding.lens import Lens
from srl_tasks.catching.finding.marker import find_marker, write_page
from srl_tasks.catching.labels.settings import CatchingImportSettings
from srl_tasks.catching.synthesis.look import Shape
from srl_tasks.catching.synthesis.view import Spot
from support import cli
from support.recordings import EPOCH_S, encode_video
from support.throws import TICK_S, Room


def rows_of(labels):
    return np.atleast_1d(np.genfromtxt(labels, delimiter=',', names=True))


def imported(bag, labels, out, **options):
    options = CatchingImportSettings(labels=labels, **options)
    return import_sources([bag], out, options, append=False, overwrite=False)


@pytest.fixture(scope='module')
def labelled(tmp_path_factory):
    """A white ball that bounces, with a shadow, flicker and a waving person. One is caught."""
    folder, room = tmp_path_factory.mktemp('throws'), Room(throws=7, caught=(6,))
    bag, labels = room.record(folder / 'bag'), folder / 'touchdowns.csv'
    account = cli.figures('label', bag, '-o', labels)
    return SimpleNamespace(room=room, bag=bag, labels=labels, account=account)


@pytest.mark.slow
def test_throws_are_labelled_from_a_marker_of_unknown_size(labelled):
    rows, account = rows_of(labelled.labels), labelled.account
    release_s, time_s, x, y = np.transpose(labelled.room.touchdowns)
    assert account['throws'] == len(rows) == len(time_s) == 6
    assert np.hypot(rows['x_m'] - x, rows['y_m'] - y).mean() < 0.04
    assert np.abs(rows['time_s'] - time_s).max() < 0.02
    assert np.abs(rows['release_s'] - release_s).mean() < 0.03
    assert account['marker_size_m'] == pytest.approx(0.6, rel=0.04)
    assert any(abs(at_s - 6 * 2.8 - 0.6) < 0.2 for at_s in account['left_out_at_s'][STOPPED])
    assert Image.open(account['sheet']).width > 1000
    with pytest.raises(srl.SrlError, match='overwrite'):
        srl.label(labelled.bag, labelled.labels)


@pytest.mark.slow
def test_a_video_with_floor_points_is_labelled_on_a_plane(tmp_path):
    """A dark ball that stops dead, through a lens of which nothing is known."""
    room = Room(4, 2, color=(20, 20, 25), bounce=0, marker=(), pause_s=0.6, drops=0)
    video = encode_video(tmp_path / 'throws.mp4', [rgb for _, rgb in room.frames()])
    labels = tmp_path / 'cup.csv'
    account = srl.label(video, labels, floor_point=room.floor_points(), plane_height_m=0.7)
    assert account['camera']['focal_px'] == pytest.approx(room.focal, rel=0.06)
    rows = rows_of(labels)
    assert len(rows) == 4
    for row, (_, floor_s, _, _) in zip(rows, room.touchdowns, strict=True):
        tick = np.flatnonzero(room.ball[: round((floor_s - EPOCH_S) / TICK_S), 2] > 0.7)[-1]
        assert row['time_s'] == pytest.approx(tick * TICK_S, abs=0.02)
        assert [row['x_m'], row['y_m']] == pytest.approx(room.ball[tick, :2], abs=0.07)


def test_a_ball_that_is_only_carried_is_no_throw(tmp_path):
    room = Room(throws=1)
    time_s = np.arange(len(room.ball))[:, None] * TICK_S
    room.ball = (0, 0, 1) + (0.9, 0.4, 0.4) * np.sin(time_s * (2, 3, 4))
    with pytest.raises(srl.SrlError, match='shows no throw'):
        srl.label(room.record(tmp_path / 'bag'), tmp_path / 'none.csv', marker_size_m=0.6)
    assert [path.name for path in tmp_path.glob('none*')] == ['none.sheet.png']


@pytest.mark.slow
def test_the_import_draws_throws_that_are_only_trained_on(labelled, tmp_path):
    account = imported(labelled.bag, labelled.labels, tmp_path / 'data', synthetic_throws=150)
    assert account['synthetic']['ball_likeness'] > 0.9
    dataset = srl.Dataset(tmp_path / 'data')
    assert (dataset.task.target.unit, dataset.is_synthetic.sum()) == ('m', 150)
    assert dataset.task.window.gap_s == pytest.approx(0.1, abs=0.003)
    assert 0.005 < dataset.task.window.jitter_s <= 0.015
    windows = find_windows(dataset)
    part = split(dataset, windows.end[windows.present]).part[dataset.starts[:-1]]
    assert not dataset.is_synthetic[windows.episode[windows.scored]].any()
    assert (part[dataset.is_synthetic] == Part.TRAINING).all()
    held_out = dataset.number[part > Part.TRAINING]
    assert len(held_out) >= 2
    assert set(held_out).isdisjoint(dataset.sources[1].made_from.episodes)

    # Just before it lands, the room's own camera sees a drawn ball near its label.
    background = np.median(dataset.frames(np.arange(0, dataset.starts[6], 20)), axis=0)
    is_landing = np.abs(dataset.extras[:, 0] - 0.01) < 0.01
    last = np.flatnonzero(dataset.is_synthetic[dataset.episode] & is_landing)
    changes = []
    for frame, target in zip(dataset.frames(last), dataset.targets[last], strict=True):
        pixel = labelled.room.pixels([*target, 0.1])[0].tolist()
        change = np.abs(frame - background).mean(axis=2, dtype=np.float32)
        changes.append(cv2.getRectSubPix(change, (3, 3), pixel).max())
    assert len(changes) >= 3
    assert np.median(changes) > 35


@pytest.mark.slow
def test_flights_are_not_used_for_other_labels(labelled, tmp_path, caplog):
    labels, rows = tmp_path / 'moved.csv', rows_of(labelled.labels)
    rows['x_m'] += 1
    np.savetxt(labels, rows, '%.4f', ',', header=','.join(rows.dtype.names), comments='')
    shutil.copy(flights_path(labelled.labels), flights_path(labels))
    assert len(FlightsFile.read(flights_path(labels)).throws) == 6
    with pytest.raises(srl.SrlError, match='--synthetic-throws needs'):
        imported(labelled.bag, labels, tmp_path / 'data', synthetic_throws=10)
    assert 'none of its throws' in caplog.text


@pytest.mark.parametrize('dictionary', ['4X4_50', '6X6_250', 'APRILTAG_36h11'])
def test_a_printed_marker_has_its_size_and_is_found(tmp_path, dictionary):
    write_page(tmp_path / 'page.png', dictionary, 3, 0.04)
    page = Image.open(tmp_path / 'page.png')
    marker = find_marker([np.array(page)], None, None)
    assert marker.name.endswith('id 3')
    top_left, top_right = marker.sightings[0, :2]
    metres = (top_right - top_left) / page.info['dpi'][0] * 0.0254
    assert metres == pytest.approx([0.04, 0], abs=3e-4)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-0.1, 0.1), min_size=4, max_size=4), st.booleans())
def test_a_lens_projects_as_opencv_does_and_back(terms, is_fisheye):
    lens = Lens.guessed((640, 480), 60)
    terms = np.multiply(terms, (2, 0.5, 0.1, 0.1))
    lens = lens.replace(distortion=(*terms, 0, 0, 0, 0), is_fisheye=is_fisheye)
    slopes = np.random.default_rng(0).uniform(-0.45, 0.45, (20, 2))
    matrix = np.diag([*lens.focal_px, 1])
    matrix[:2, 2] = lens.centre_px
    project = cv2.fisheye.projectPoints if is_fisheye else cv2.projectPoints
    points = np.pad(slopes, ((0, 0), (0, 1)), constant_values=1)[:, None]
    pixels = project(points, np.zeros(3), np.zeros(3), matrix, terms)[0][:, 0]
    assert lens.pixels(slopes) == pytest.approx(pixels, abs=1e-6)
    assert lens.slopes(pixels) == pytest.approx(slopes, abs=1e-5)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(15, 90), st.integers(0, 1000))
def test_the_beat_takes_most_jitter_out_of_stamps(rate_hz, seed):
    rng = np.random.default_rng(seed)
    true_s = EPOCH_S + np.flatnonzero(rng.random(400) > 0.1) / rate_hz
    errors_s = rng.normal(0, 0.08 / rate_hz, len(true_s))
    assert (on_the_beat(true_s + errors_s) - true_s).std() < errors_s.std() / 3


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(1, 8), st.floats(0, 1), st.floats(-600, 600))
def test_a_drawn_ball_keeps_its_centre_and_area_in_any_blur(radius_px, offset_px, speed):
    spot = Spot(np.array([30 + offset_px, 25]), np.full(2, radius_px), np.array([speed, 100]))
    shape = Shape(exposure_s=0.01)
    box = shape.box(spot, (60, 60))
    cover = shape.layers(spot, box)[..., 0]
    centre = (np.mgrid[box] * cover).sum(axis=(1, 2))[::-1] / cover.sum()
    assert cover.sum() == pytest.approx(np.pi * radius_px**2, rel=0.01)
    assert centre == pytest.approx(spot.pixel, abs=0.05)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-0.006, 0.006), min_size=7, max_size=7))
def test_a_window_ignores_the_jitter_that_it_is_told_of(errors_s):
    window, true_s = Window(gap_s=0.1, jitter_s=0.015), np.arange(7) / 30
    stamps_s = true_s + errors_s
    assert locate(stamps_s.tolist(), 6, window) == [(0, 0, 0), (3, 3, 0), (6, 6, 0)]
    places = true_s[::3, None] ** 2
    moved = at_instants(places, stamps_s[::3], window.gap_s, window.jitter_s)
    assert moved == pytest.approx(places, abs=1e-6)
