"""Models of several streams, from a bag through the search to the node."""

import array
import csv

import av
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Header

import srl
from srl_common.ros import to_stamp
from srl_common.stamps import to_seconds
from srl_data.sources.bags import Bag
from support import cli
from support import recordings as make
from support.recordings import EPOCH_S
from support.ros import image_at

pytestmark = pytest.mark.slow

ROWS, COLUMNS = np.indices((32, 32))
SEARCH = ('--width', 1, '--effort', 0.1, '--trunk', 'keypoints')


def dot(x):
    cover = np.clip(2.5 - np.hypot(COLUMNS - 16 - 10 * x, ROWS - 16), 0, 1)
    return (60 + cover[..., None] * [-40, 170, -20]).astype(np.uint8)


def ten_bit_dot(x):
    return dot(x)[..., 1].astype(np.uint16) * 4


def two_numbers(count, seed):
    """Each explains half of their sum, which is the target."""
    return zip(
        EPOCH_S + np.arange(count) / 10,
        *np.random.default_rng(seed).uniform(-1, 1, (2, count)),
        strict=True,
    )


def write_bag(path, count, seed):
    messages = []
    for at_s, a, b in two_numbers(count, seed):
        messages += [
            ('/left', make.image(at_s, dot(a)), at_s),
            ('/right', make.image(at_s + 0.01, ten_bit_dot(b), 'mono16'), at_s + 0.01),
            ('/sum', make.point(at_s, a + b, 0), at_s + 0.01),
            *(('/joints', make.joints(t, elbow=b), t + 0.03) for t in (at_s - 0.02, at_s + 0.02)),
        ]
    return make.write_bag(path, messages)


def joints_at(stamp_s, **positions):
    header = Header(stamp=to_stamp(stamp_s))
    return JointState(header=header, name=list(positions), position=list(positions.values()))


def status_of(ros, diagnostics, condition, meanwhile=lambda: None):
    def own():
        meanwhile()
        statuses = [each.status[0] for each in diagnostics]
        return [s for s in statuses if s.name.startswith(ros.namespace) and condition(s.message)]

    ros.wait_until(own)
    return own()[0]


@pytest.mark.parametrize('second', [('--topic', '/right'), ('--sensor', '/joints.position')])
def test_what_one_camera_cannot_solve_is_solved_with_a_second_stream(ros, tmp_path, second):
    bag, fresh = write_bag(tmp_path / 'bag', 600, 0), write_bag(tmp_path / 'fresh', 20, 1)
    data, model, table = tmp_path / 'data', tmp_path / 'model', tmp_path / 'out.csv'
    streams = ('--topic', '/left', *second, '--target', '/sum.point.x')
    cli.figures('import', bag, '-o', data, *streams, '--size', 32, '--frames', 1, '--gap-s', 0.1)
    cli.figures('search', data, '-o', model, *SEARCH)
    is_camera = second[0] == '--topic'
    # A model's lone camera has no topic of its own, and this bag has two.
    chosen = () if is_camera else ('--topic', '/left')
    assert cli.figures('predict', model, fresh, '-o', table, *chosen)['predicted'] == 20
    with table.open() as file:
        offline = [float(row['/sum.point.x']) for row in csv.DictReader(file)]
    truth = [a + b for _, a, b in two_numbers(20, 1)]
    # One stream alone would leave an RMS error of 0.58.
    assert np.sqrt(np.mean(np.square(np.subtract(offline, truth)))) < 0.1

    replayed, chosen = tmp_path / 'replayed', () if is_camera else ('topic:=/left',)
    arguments = (f'bag:={fresh}', f'model:={model}', f'record:={replayed}', *chosen)
    result = cli.run('launch', 'replay', *arguments, f'lockstep:={not is_camera}')
    assert result.returncode == 0, result.stderr
    with Bag(replayed) as recorded:
        again = [message.position[0] for _, _, message in recorded.messages(['/prediction'])]
    np.testing.assert_allclose(again, offline, atol=1e-5)

    # The model's own names are absolute, so they are moved into this test's namespace.
    places = {'cameras': '/left=left,/right=right'} if is_camera else {}
    places = places or {'cameras': 'camera=left', 'sensors': '/joints.position=joints.position'}
    ros.start('encoder', model=model, reliable=True, **places)
    predictions = ros.listen(JointState, 'prediction')
    diagnostics = ros.listen(DiagnosticArray, '/diagnostics')
    left = ros.talk(Image, 'left')
    other = ros.talk(Image, 'right') if is_camera else ros.talk(JointState, 'joints')
    for count, (at_s, a, b) in enumerate(two_numbers(20, 1), 1):
        left.publish(image_at(dot(a), at_s))
        if is_camera:
            header, pixels = Header(stamp=to_stamp(at_s + 0.01)), ten_bit_dot(b).tobytes()
            layout = {'height': 32, 'width': 32, 'encoding': 'mono16', 'step': 64}
            other.publish(Image(header=header, data=pixels, **layout))
        for stamp_s in () if is_camera else (at_s - 0.02, at_s + 0.02):
            other.publish(joints_at(stamp_s, wrist=7.0, elbow=b))
        ros.wait_until(lambda count=count: len(predictions) == count)
    np.testing.assert_allclose([each.position[0] for each in predictions], offline, atol=1e-5)
    assert to_seconds(predictions[-1].header.stamp) == pytest.approx(EPOCH_S + 1.9, abs=1e-6)

    diagnostics.clear()
    silent = status_of(
        ros,
        diagnostics,
        lambda text: f'on {other.topic_name}' in text and f'on {left.topic_name}' not in text,
        lambda: left.publish(image_at(dot(0), EPOCH_S + 2)),
    )
    assert silent.level == DiagnosticStatus.ERROR


def test_a_model_made_from_arrays_is_told_where_its_sensor_is(ros, tmp_path):
    stamps_s, a, b = np.transpose(list(two_numbers(600, 0)))
    frames, sensors = [dot(x) for x in a], {'joints': np.column_stack([b, np.cos(stamps_s)])}
    window = {'size_px': 32, 'frames': 1, 'gap_s': 0.1}
    data = srl.Dataset.from_arrays(
        stamps_s, frames, (a + b)[:, None], tmp_path / 'data', sensors, **window
    )
    model = srl.search(data, out=tmp_path / 'model', width=1, effort=0.1, trunk='keypoints').model
    untold = ros.start('encoder', model=model)
    assert untold.wait(60) == 1
    assert 'joints=TOPIC.FIELD' in ros.stop(untold)

    ros.start('encoder', model=model, reliable=True, sensors='joints=arm.position')
    predictions = ros.listen(JointState, 'prediction')
    camera, arm = ros.talk(Image, 'camera/image_raw'), ros.talk(JointState, 'arm')
    arm.publish(joints_at(1.0, elbow=0.2, wrist=0.0))
    arm.publish(joints_at(1.1, wrist=0.0, elbow=0.6))
    camera.publish(image_at(dot(0.3), 1.05))
    ros.wait_until(lambda: predictions)
    assert predictions[0].position[0] == pytest.approx(0.7, abs=0.15)


@pytest.mark.parametrize(('offset_s', 'is_late'), [(0.0, True), (-5.0, False)])
def test_frames_a_steady_5_s_late_are_reported_unless_that_is_their_clock(
    ros, flight, offset_s, is_late
):
    ros.start('encoder', clock_offset_s=offset_s)
    diagnostics = ros.listen(DiagnosticArray, '/diagnostics')
    camera = ros.talk(Image, 'camera/image_raw')

    def send():
        camera.publish(image_at(flight[1][0], ros.node.get_clock().now().nanoseconds * 1e-9 - 5))

    status = status_of(ros, diagnostics, lambda text: 'no target' in text, send)
    assert (status.level != DiagnosticStatus.OK) == is_late
    assert ('set clock_offset_s to -5' in status.message) == is_late


def test_h264_in_compressed_images_is_decoded_live(ros, flight):
    stamps_s, frames, landing = flight
    codec = av.CodecContext.create('libx264', 'w')
    codec.height, codec.width, codec.pix_fmt = *frames[0].shape[:2], 'yuv444p'
    codec.options = {'crf': '0', 'tune': 'zerolatency'}
    ros.start('encoder', compressed=True, reliable=True)
    predictions = ros.listen(JointState, 'prediction')
    camera = ros.talk(CompressedImage, 'camera/image_raw/compressed')
    for rgb, stamp_s in list(zip(frames, stamps_s, strict=True))[:-15]:
        (packet,) = codec.encode(av.VideoFrame.from_ndarray(rgb, 'rgb24'))
        header, data = Header(stamp=to_stamp(stamp_s)), array.array('B', bytes(packet))
        camera.publish(CompressedImage(header=header, format='h264', data=data))
    ros.wait_until(lambda: predictions and predictions[-1].header.stamp == header.stamp)
    assert np.hypot(*np.subtract(predictions[-1].position[:2], landing)) < 1
