import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from srl_common.task import Camera, Sensor, Window
from srl_encoder.alignment import Aligner
from srl_encoder.interpolation import interpolate

WINDOW = Window(
    gap_s=0.1,
    cameras=(Camera(name='left'), Camera(name='right')),
    sensors=(Sensor(name='arm', names=('elbow', 'wrist')),),
)


def samples(seconds=4):
    """Two cameras, and two publishers of one joint each. A joint's angle is its stamp."""
    streams = [
        [('left', n / 30, n) for n in range(30 * seconds)],
        [('right', n / 20 + 0.003, n) for n in range(20 * seconds + 1)],
        [('arm', n / 50, {'elbow': 10 + n / 50}) for n in range(50 * seconds + 1)],
        [('arm', n / 7, {'wrist': 20 + n / 7, 'other': 0}) for n in range(7 * seconds + 1)],
    ]
    return [[(sample[1], *sample) for sample in stream] for stream in streams]


def aligned(streams, delays_s=(0, 0, 0, 0)):
    pairs = zip(streams, delays_s, strict=True)
    arrivals = [(at_s + delay_s, rest) for each, delay_s in pairs for at_s, *rest in each]
    aligner = Aligner(WINDOW)
    moments = [m for _, s in sorted(arrivals, key=lambda a: a[0]) for m in aligner.add(*s)]
    return moments + aligner.finish(), aligner.dropped


@given(st.lists(st.floats(0, 0.7), min_size=4, max_size=4))
def test_moments_do_not_depend_on_how_late_each_stream_arrives(delays_s):
    moments, dropped = aligned(samples(1), delays_s)
    assert ([moment.pictures['left'] for moment in moments], dropped) == (list(range(30)), {})
    for at_s, pictures, sensors in moments:
        assert pictures['right'] == round((at_s - 0.003) * 20)
        np.testing.assert_allclose(sensors['arm'], [10 + at_s, 20 + at_s])


@pytest.mark.parametrize('stream', range(3))
@pytest.mark.parametrize('error_s', [-50, 5])
def test_one_wrong_stamp_costs_at_most_the_frames_that_needed_it(stream, error_s):
    streams = samples()
    arrival_s, name, stamp_s, value = streams[stream][40]
    streams[stream][40] = arrival_s, name, stamp_s + error_s, value
    moments, dropped = aligned(streams, (0.1, 0, 0, 0.2))
    assert dropped.total() == 120 - len(moments) <= 1


def test_frames_in_a_silence_are_dropped_and_counted_by_its_stream():
    streams = samples()
    del streams[2][51:150]
    moments, dropped = aligned(streams)
    assert dropped == {'arm': 59}
    assert not [moment for moment in moments if 1.01 < moment.stamp_s < 2.99]


@given(
    st.sampled_from([(-np.pi, 2 * np.pi), (0, 2 * np.pi), (-180, 360), (0, 360)]),
    st.floats(-0.3, 0.3),
)
def test_angles_that_wrap_are_interpolated_the_short_way(scale, turns_a_sample):
    start, turn = scale
    stamps_s, at_s = np.arange(40.0), np.arange(2.25, 39)

    def angle(times_s):
        return (0.4 + turns_a_sample * times_s) * turn % turn + start

    found = interpolate(at_s, stamps_s, angle(stamps_s)[:, None], ['yaw'])[:, 0]
    np.testing.assert_allclose(np.cos((found - angle(at_s)) * 2 * np.pi / turn), 1, atol=1e-4)


@pytest.mark.parametrize('values', [[0, 0, 255, 255], [0, 5, 10, 15], [-2, -2, 2, 2], [0, 0, 5, 5]])
def test_a_number_that_merely_jumps_is_not_taken_for_an_angle(values):
    found = interpolate(np.array([1.5]), np.arange(4.0), np.array(values, float)[:, None], ['x'])
    assert found[0, 0] == pytest.approx(np.mean(values[1:3]))


@given(st.lists(st.sampled_from([-1, 1]), min_size=10, max_size=10))
def test_quaternions_that_flip_sign_stay_the_same_rotation(signs):
    def rotation(times_s):
        return Rotation.from_rotvec(np.outer(times_s, [0.1, 0.2, 0.3]))

    stamps_s, at_s = np.arange(10.0), np.arange(0, 9, 0.25)
    values = np.column_stack([stamps_s, rotation(stamps_s).as_quat() * np.c_[signs]])
    found = interpolate(at_s, stamps_s, values, ['tx', 'qx', 'qy', 'qz', 'qw'])
    np.testing.assert_allclose(found[::4], values[:-1], atol=1e-12)
    agreement = np.abs((found[:, 1:] * rotation(at_s).as_quat()).sum(axis=1))
    np.testing.assert_allclose(agreement, 1, atol=1e-6)
