import itertools

import cv2
import hypothesis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import Dataset, SrlError
from srl.importing import import_sources
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import find_windows
from srl_tasks.catching.labels.mocap import cut_throws
from srl_tasks.catching.labels.settings import CatchingImportSettings
from support import cli
from support import recordings as make
from support.recordings import EPOCH_S

LANDINGS = np.random.default_rng(0).uniform(-10, 10, (40, 2))


def touchdowns(count, start_s=EPOCH_S):
    """Throw n is released at 4 n + 1.01 s, and lands two seconds later."""
    return [('/touchdown', make.point(start_s + 4 * n + 3.01, *LANDINGS[n])) for n in range(count)]


def releases(count, start_s=EPOCH_S):
    return [('/release', make.point(start_s + 4 * n + 1.01, 0, 0)) for n in range(count)]


def session(count, start_s=EPOCH_S):
    events = releases(count, start_s) + touchdowns(count, start_s)
    return make.in_order(make.camera(4 * count, start_s), events)


@pytest.fixture
def imported(tmp_path):
    def run(source, out='data', append=False, **settings):
        if isinstance(source, list):
            source = make.write_bag(tmp_path / f'bag{len(list(tmp_path.iterdir()))}', source)
        size = {} if (source / 'dataset.json').exists() else {'size': 32}
        checked = CatchingImportSettings.parse(size | settings, 'import')
        account = import_sources([source], tmp_path / out, checked, append, False)
        return Dataset(tmp_path / out), account['sources'][str(source)]

    return run


def landings_of(dataset):
    windows = find_windows(dataset)
    np.testing.assert_allclose(windows.extras[windows.scored], 1, atol=0.02)
    return windows.targets[windows.scored]


def assert_frames_match_stamps(dataset, start_s=EPOCH_S):
    pixels = dataset.frames(np.arange(len(dataset.stamps_s)))[:, 0, 0].astype(int)
    np.testing.assert_allclose(
        (pixels[:, 0] + 256 * pixels[:, 1]) / 30, dataset.stamps_s - start_s, atol=1e-3
    )


def test_a_touchdown_topic_labels_each_flight(imported):
    dataset, account = imported(session(12))
    np.testing.assert_allclose(landings_of(dataset), LANDINGS[:12])
    assert_frames_match_stamps(dataset)
    phase_s = (dataset.stamps_s - EPOCH_S) % 4
    np.testing.assert_array_equal(dataset.labels, (phase_s > 1.01) & (phase_s < 3.01))
    assert account['messages_read'] == {'/camera': 1440, '/touchdown': 12, '/release': 12}
    assert account['frames_kept'] + sum(account['left_out'].values()) == 1440
    assert cv2.imread(str(dataset.path / 'contact-sheet.png')).std() > 10


@pytest.mark.slow
@hypothesis.settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 70), st.integers(25, 60)), min_size=2, max_size=4))
def test_no_frame_is_in_two_throws_even_with_events_right_on_frames(tmp_path_factory, spans):
    times_s = 1 + np.cumsum(spans) / 30
    topics = itertools.cycle(['/release', '/touchdown'])
    events = [(next(topics), make.point(at_s, 0, 0)) for at_s in times_s]
    folder = tmp_path_factory.mktemp('halfway')
    bag = make.write_bag(folder / 'bag', make.in_order(make.camera(times_s[-1], 1), events))
    import_sources([bag], folder / 'data', CatchingImportSettings(size=32), False, False)
    dataset = Dataset(folder / 'data')
    assert len(dataset) == len(spans)
    assert (np.diff(dataset.stamps_s) > 0).all()
    assert_frames_match_stamps(dataset, 1)


def test_without_releases_only_the_stated_flight_is_labelled(imported):
    messages = make.in_order(make.camera(12), touchdowns(3))
    with pytest.raises(SrlError, match='--flight-s'):
        imported(messages)
    dataset, _ = imported(messages, flight_s=1.7)
    lead_s = dataset.extras[:, 0]
    assert 1.66 < lead_s.max() <= 1.7
    np.testing.assert_array_equal(dataset.labels == Label.ABSENT, lead_s < 0)


def test_what_is_left_out_is_counted_with_its_reason(imported):
    frames = make.camera(20)
    frames[40][1].data = frames[40][1].data[:10]
    frames.insert(50, frames[49])
    labels = touchdowns(6)
    del labels[1]
    dataset, account = imported(make.in_order(frames, releases(6), labels))
    np.testing.assert_allclose(dataset.targets[dataset.starts[:-1]], LANDINGS[[0, 2, 3, 4]])
    assert_frames_match_stamps(dataset)
    assert not ((dataset.stamps_s > EPOCH_S + 5.01) & (dataset.stamps_s < EPOCH_S + 8)).any()
    del account['left_out']['frames outside any episode']
    assert account['left_out'] == {
        'throws without a label': 1,
        'labels without frames': 1,
        'broken frames': 1,
        'frames with a repeated or out-of-order stamp': 1,
    }


def test_a_restarted_clock_keeps_each_label_with_its_own_frames(imported):
    later = make.in_order(
        make.camera(4), releases(1), [('/touchdown', make.point(EPOCH_S + 3.01, 7, 8))]
    )
    dataset, _ = imported(session(2) + later)
    np.testing.assert_allclose(landings_of(dataset), [*LANDINGS[:2], (7, 8)])


def test_labels_on_another_clock_need_its_offset(imported):
    messages = make.camera(12) + releases(3, 50) + touchdowns(3, 50)
    with pytest.raises(SrlError, match=r'53.010 to 61.010 s.*1700000000.000 to.*--clock-offset-s'):
        imported(messages)
    dataset, _ = imported(messages, clock_offset_s=EPOCH_S - 50)
    np.testing.assert_allclose(landings_of(dataset), LANDINGS[:3])


@pytest.mark.slow
def test_a_robot_that_drives_to_the_ball_is_refused(imported):
    def with_robot_at(places):
        stamps_s = np.arange(0, 48, 0.5)
        track = [
            ('/odom', make.odometry(EPOCH_S + at_s, *places[int(at_s // 4)])) for at_s in stamps_s
        ]
        return make.in_order(session(12), track)

    with pytest.raises(SrlError, match='drives to the ball'):
        imported(with_robot_at(LANDINGS * 0.3 + 2))
    assert len(imported(with_robot_at(LANDINGS), allow_chasing=True)[0]) == 12
    assert len(imported(with_robot_at(LANDINGS[12:]), 'other')[0]) == 12


def test_a_video_with_a_csv_in_pixels_and_a_crop(imported, tmp_path):
    frames = [np.pad(make.shade(n), [(0, 16), (32, 0), (0, 0)]) for n in range(240)]
    video = make.write_video(tmp_path / 'clip.mp4', frames, np.arange(240) / 30)
    labels = tmp_path / 'labels.csv'
    settings = {
        'labels': labels,
        'flight_s': 2,
        'crop': '32,0,32,32',
        'floor_point': ['32,0,0,4', '64,0,4,4', '64,32,4,0', '32,32,0,0'],
    }
    labels.write_text('time_s,x_px,y_px\n3,40,8\n7000,48,32\n')
    with pytest.raises(SrlError, match=r'row 3 is outside.*3.000 to 7000.000.*0.000 to 7.967'):
        imported(video, **settings)
    labels.write_text('time_s,x_px,y_px\n3,40,8\n7,48,32\n')
    dataset, _ = imported(video, **settings)
    np.testing.assert_allclose(landings_of(dataset), [(1, 3), (2, 0)], atol=1e-5)
    assert_frames_match_stamps(dataset, 0)


def track(rate_hz, noise, seed=0):
    """Three throws: each is held, flies for 2 s, bounces and lies still. The second is caught."""
    stamps_s = np.arange(0, 18, 1 / rate_hz)
    number, time_s = (stamps_s // 6).astype(int), stamps_s % 6 - 1.003
    caught = number == 1
    flown_s = np.clip(time_s, 0, np.where(caught, 1.6, 3.0))
    z = 1 + 9.36 * flown_s - 4.905 * flown_s**2
    z = np.where(
        flown_s > 2, np.maximum(0.1 + 4 * (flown_s - 2) - 4.905 * (flown_s - 2) ** 2, 0.1), z
    )
    places = np.column_stack([LANDINGS[number] * flown_s[:, None] / 2, z])
    return stamps_s, places + np.random.default_rng(seed).normal(0, noise, places.shape)


@given(st.sampled_from([30, 60, 120, 360]), st.sampled_from([0, 0.0005]), st.integers(0, 99))
def test_motion_capture_is_cut_into_throws_with_interpolated_touchdowns(rate_hz, noise, seed):
    stamps_s, places = track(rate_hz, noise, seed)
    places[np.abs(stamps_s - 2) < 0.05] = 0
    first, caught, last = cut_throws(stamps_s, places, None)
    assert np.isnan(caught.touchdown_s)
    for throw, number in ((first, 0), (last, 2)):
        assert throw.release_s == pytest.approx(6 * number + 1.003, abs=0.07)
        assert throw.touchdown_s == pytest.approx(6 * number + 3.003, abs=0.003)
        np.testing.assert_allclose((throw.x, throw.y), LANDINGS[number], atol=0.03)


@given(st.integers(10, 2100), st.integers(1, 3), st.floats(0.03, 2))
def test_stray_low_samples_do_not_become_the_floor(place, count, depth):
    stamps_s, places = track(120, 0.0005)
    places[place : place + count, 2] = 0.1 - depth
    throws = [throw for throw in cut_throws(stamps_s, places, None) if np.isfinite(throw.x)]
    np.testing.assert_allclose([(each.x, each.y) for each in throws], LANDINGS[[0, 2]], atol=0.02)


@pytest.mark.parametrize('seed', range(3))
def test_jitter_in_the_stamps_of_motion_capture_is_not_taken_for_strays(seed):
    stamps_s, places = track(120, 0.0005, seed)
    stamps_s += np.random.default_rng(seed).normal(0, 0.0002, len(stamps_s))
    first, _, last = cut_throws(stamps_s, places, None)
    np.testing.assert_allclose([(first.x, first.y), (last.x, last.y)], LANDINGS[[0, 2]], atol=0.03)


@pytest.mark.parametrize('burst_s', [1 / 60, 1 / 50, 1 / 20])
def test_motion_capture_that_is_stamped_in_bursts_gives_its_throws(burst_s):
    stamps_s, places = track(120, 0.0005)
    stamps_s = (stamps_s + 1e-6) // burst_s * burst_s + (stamps_s + 1e-6) % burst_s / 100
    first, _, last = cut_throws(stamps_s, places, None)
    np.testing.assert_allclose([(first.x, first.y), (last.x, last.y)], LANDINGS[[0, 2]], atol=0.02)


def test_a_pose_topic_gives_the_labels(imported):
    poses = [
        ('/ball', make.pose(EPOCH_S + at_s, *place))
        for at_s, place in zip(*track(100, 0), strict=True)
    ]
    dataset, account = imported(make.in_order(make.camera(18), poses), pose_topic='ball')
    np.testing.assert_allclose(landings_of(dataset), LANDINGS[[0, 2]], atol=0.01)
    assert account['left_out']['throws without a label'] == 1
    assert dataset.task.target.unit == 'm'


def test_any_numeric_field_is_interpolated_to_the_frames(imported):
    def state(n):
        positions = [('elbow', n / 7), ('wrist', -2 * n / 7)]
        return '/joint_states', make.joints(EPOCH_S + n / 7, **dict(positions[:: (-1) ** n]))

    messages = make.in_order(make.camera(30), [state(n) for n in range(211) if not 70 < n < 84])
    dataset, account = imported(messages, target=['/joint_states.position'])
    assert dataset.task.target.names[1] == '/joint_states.position[wrist]'
    time_s, known = dataset.stamps_s - EPOCH_S, dataset.labels == Label.PRESENT
    np.testing.assert_allclose(dataset.targets[known], time_s[known, None] * [1, -2], atol=1e-5)
    assert not known[(time_s > 10.01) & (time_s < 11.99)].any()
    assert account['left_out']['frames with no target near their stamp'] in (59, 60, 61)
    with pytest.raises(SrlError, match=r'no field speed.*position, velocity'):
        imported(messages, 'other', target=['/joint_states.speed'])


@pytest.mark.slow
def test_datasets_are_appended_to_and_combined(imported, tmp_path):
    first, _ = imported(session(5), 'first')
    second, _ = imported(session(3, EPOCH_S + 100), 'second')
    with pytest.raises(SrlError, match='--append'):
        imported(second.path, 'first')
    with pytest.raises(SrlError, match=r'gap_s is 0.3 against 0.2'):
        imported(session(2, 5.0), 'first', append=True, gap_s=0.2)
    cli.figures('import', first.path, second.path, '-o', tmp_path / 'both')
    appended, _ = imported(second.path, 'first', append=True)
    assert appended.fingerprint == Dataset(tmp_path / 'both').fingerprint
    np.testing.assert_array_equal(appended.frame_ids[: len(first.frame_ids)], first.frame_ids)
    # The same recording under another name would leak across the split.
    assert len(imported(session(5), 'first', append=True)[0]) == 8


def test_stamps_in_the_wrong_unit_are_refused(imported):
    frames = [('/camera', make.image(1 + n / 30_000, make.shade(n))) for n in range(200)]
    with pytest.raises(SrlError, match='1000 Hz'):
        imported(frames + touchdowns(1))


@pytest.mark.slow
def test_an_import_killed_midway_is_finished_by_the_same_command(tmp_path):
    frames = make.camera(160, size=(64, 64))
    bag = make.write_bag(tmp_path / 'bag', make.in_order(frames, releases(40), touchdowns(40)))
    command = ('import', bag, '-o', tmp_path / 'data')
    process = cli.start(*command)
    cli.wait_until(lambda: any(tmp_path.glob('data/piece-*.zip')))
    process.kill()
    process.communicate()
    assert 10 <= len(Dataset(tmp_path / 'data')) < 40
    assert cli.figures(*command)['episodes'] == 40
    np.testing.assert_allclose(landings_of(Dataset(tmp_path / 'data')), LANDINGS)
    assert_frames_match_stamps(Dataset(tmp_path / 'data'))
