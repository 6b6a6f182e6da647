"""Labels that are easy to misread."""

import numpy as np
import pytest

from srl import SrlError
from srl_data.dataset.episode import Label
from srl_data.sources.tables import read_table, time_headers
from support import recordings as make
from support.importing import import_as
from support.recordings import EPOCH_S

FRAMES = [(*frame, make.stamp_of(frame[1])) for frame in make.camera(4)]


@pytest.fixture
def imported(tmp_path):
    def run(messages, frames=FRAMES, **settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        bag = make.write_bag(folder / 'bag', sorted([*frames, *messages], key=lambda m: m[2]))
        return import_as([bag], folder / 'data', **settings)

    return run


def every(period_s, topic, message_at, lag_s=0.0):
    times_s = np.arange(0, 4.1, period_s)
    return [(topic, message_at(EPOCH_S + t, t), EPOCH_S + t + lag_s) for t in times_s]


def assert_targets_are(dataset, *slopes, labelled=120, offset_s=0.0, atol=1e-5):
    known = dataset.labels == Label.PRESENT
    assert known.sum() >= labelled
    times_s = dataset.stamps_s[known, None] - EPOCH_S + offset_s
    np.testing.assert_allclose(dataset.targets[known], times_s * slopes, atol=atol)


RAMP = every(0.01, '/p', lambda at_s, t: make.point(at_s, t, 0))
X = 'transform.translation.x'


def test_a_transform_is_chosen_by_name_and_has_its_own_stamp(imported):
    messages = every(0.01, '/tf', lambda at_s, t: make.transforms(('ball', at_s, t)), 0.08)
    assert_targets_are(imported(messages, target=[f'/tf.transforms[0].{X}'])[0], 1)
    messages += every(
        0.02, '/tf', lambda s, t: make.transforms(('base_link', s - 0.1, 9), ('arm', s, -t))
    )
    with pytest.raises(SrlError, match=r'one of ball, base_link.*by name.*transforms\[ball\]'):
        imported(messages, target=[f'/tf.transforms[0].{X}'])
    with pytest.raises(SrlError, match=r'transforms\[base_link\].*transforms\[ball\]'):
        imported(messages, target=[f'/tf.transforms[bal].{X}'])
    targets = [f'/tf.transforms[{name}].{X}' for name in ('ball', 'arm')]
    assert_targets_are(imported(messages, target=targets)[0], 1, -1)


def test_each_joint_comes_from_the_messages_that_have_it(imported):
    messages = every(0.01, '/joints', lambda s, t: make.joints(s, elbow=t, wrist=2 * t))
    messages += every(0.05, '/joints', lambda s, t: make.joints(s, finger=-t), 0.03)
    assert_targets_are(imported(messages, target=['/joints.position[finger]'])[0], -1)
    assert_targets_are(imported(messages, target=['/joints.position'])[0], 1, 2, -1)
    with pytest.raises(SrlError, match='one of elbow, finger'):
        imported(messages, target=['/joints.position[0]'])


@pytest.mark.parametrize('burst_s', [0.01, 0.1])
def test_stamps_that_come_in_bursts_label_the_frames_between(imported, burst_s):
    def stamp_s(t):
        return EPOCH_S + t // burst_s * burst_s + t % burst_s / 50

    messages = every(0.004, '/p', lambda _, t: make.point(stamp_s(t), t, 0))
    assert_targets_are(imported(messages, target=['/p.point.x'])[0], 1, atol=burst_s)


@pytest.mark.parametrize(('place', 'error_s'), [(0, 5), (50, 0.5), (50, 5), (50, 1e6), (119, 5)])
def test_one_stamp_ahead_of_its_neighbours_costs_that_message_alone(imported, place, error_s):
    frames, labels = list(FRAMES), list(RAMP)
    at_s = frames[place][2]
    frames[place] = '/camera', make.image(at_s + error_s, make.shade(place)), at_s
    labels[200] = '/p', make.point(EPOCH_S + 2 + error_s, 2, 0), EPOCH_S + 2
    dataset, account = imported(labels, frames, target=['/p.point.x'], start_s=0.0, end_s=9.0)
    assert_targets_are(dataset, 1, labelled=119)
    assert account['frames_kept'] == 119


def test_a_camera_whose_stamps_are_early_stops_the_import_with_the_offset(imported):
    def frames(early_s, latency_s):
        return [
            ('/camera', make.image(at_s - early_s, make.shade(0)), at_s + latency_s)
            for *_, at_s in FRAMES
        ]

    with pytest.raises(SrlError, match=r'/camera are 0.600 s early.*--clock-offset-s -0.600'):
        imported(RAMP, frames(0.6, 0), target=['/p.point.x'])
    dataset, _ = imported(RAMP, frames(0.6, 0), target=['/p.point.x'], clock_offset_s=-0.6)
    assert_targets_are(dataset, 1, offset_s=0.6)
    assert_targets_are(imported(RAMP, frames(0, 0.12), target=['/p.point.x'])[0], 1)


@pytest.mark.parametrize(('start_s', 'speed'), [(0, 0.2), (0, 5), (1e6, 1)])
def test_simulated_time_is_no_offset(imported, start_s, speed):
    def logged(messages):
        return [(t, m, EPOCH_S + start_s + (at_s - EPOCH_S) / speed) for t, m, at_s in messages]

    assert_targets_are(imported(logged(RAMP), logged(FRAMES), target=['/p.point.x'])[0], 1)


def test_a_quaternion_given_by_its_parts_is_still_one_rotation(imported):
    def pose(at_s, t):
        message, sign = make.pose(at_s, 0, 0), (-1) ** round(t / 0.07)
        message.pose.orientation = make.geometry(
            'Quaternion', 0, 0, sign * np.sin(t), sign * np.cos(t)
        )
        return message

    targets = [f'/pose.pose.orientation.{part}' for part in 'zw']
    dataset, _ = imported(every(0.07, '/pose', pose), target=targets)
    times_s = dataset.stamps_s - EPOCH_S
    agreement = (dataset.targets * np.c_[np.sin(times_s), np.cos(times_s)]).sum(axis=1)
    np.testing.assert_allclose(np.abs(agreement), 1, atol=1e-6)


@pytest.mark.parametrize(
    'text',
    [
        '# time a b\n1 2 3\n4 5 6\n',
        '# time,a,b\n1,2,3\n4,5,6\n',
        '#time a b\n1,2,3\n4,5,6\n',
        '# time, a, b\n1.0e+00 2 3\n4 5 6\n',
        '%time\ta\tb\n1\t2\t3\n4\t5\t6\n',
        "# ground truth over time\n# file: 'x.bag'\n# timestamp a b\n1 2 3\n# lost\n4 5 6\n",
        '# time a b\n0 1 2 3\n1 4 5 6\n',
        '#,time,a,b\n0,1,2,3\n1,4,5,6\n',
        '# a time series\ntime,a,b\n1,2,3\n4,5,6\n',
    ],
)
def test_a_header_behind_a_comment_sign_leaves_the_columns_unshifted(tmp_path, text):
    (tmp_path / 'values.txt').write_text(text)
    names = {'time': time_headers(), 'a': ['a'], 'b': ['b']}
    table = read_table(tmp_path / 'values.txt', names, ['time'])
    columns = {name: column.tolist() for name, column in table.columns.items()}
    assert columns == {'time': [1, 4], 'a': [2, 5], 'b': [3, 6]}
