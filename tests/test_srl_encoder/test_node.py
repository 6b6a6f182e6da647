import array
import math

import cv2
import numpy as np
import pytest
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Header

from srl import Encoder
from srl_common.images import decode
from srl_common.ros import sensor_qos, to_stamp
from srl_common.stamps import to_seconds
from srl_encoder.node.inputs import BRIDGED_CHANNELS, to_rgb
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation
from srl_sim.world import World
from support.ros import image_at


def send(ros, publisher, handled, messages):
    for message in messages:
        count = len(handled)
        publisher.publish(message)
        ros.wait_until(lambda count=count: len(handled) > count)
    ros.spin(0.2)


def expected_points(frames, stamps_s):
    encoder = Encoder.load()
    estimates = {at_s: encoder.push(rgb, at_s) for rgb, at_s in zip(frames, stamps_s, strict=True)}
    return {round(at_s, 6): estimate for at_s, estimate in estimates.items() if estimate}


@pytest.mark.parametrize('encoding', BRIDGED_CHANNELS)
def test_cv_bridge_and_the_decoder_agree(encoding):
    channels = BRIDGED_CHANNELS[encoding]
    pixels = np.random.default_rng(0).integers(256, size=(5, 7, channels), dtype=np.uint8)
    message = image_at(pixels, 1)
    message.encoding, message.step = encoding, 7 * channels
    np.testing.assert_array_equal(to_rgb(message, CvBridge()), decode(message))


@pytest.mark.slow
def test_the_node_publishes_what_the_class_predicts_and_survives_bad_streams(ros, flight):
    stamps_s, frames, _ = flight
    node = ros.start('encoder', lockstep=True)
    handled, points = ros.listen(Header, 'handled'), ros.listen(PointStamped, 'landing_point')
    poses = ros.listen(PoseWithCovarianceStamped, 'landing_estimate')
    latents, predictions = ros.listen(JointState, 'latent'), ros.listen(JointState, 'prediction')
    diagnostics = ros.listen(DiagnosticArray, '/diagnostics')
    camera = ros.talk(Image, 'camera/image_raw')
    messages = list(map(image_at, frames, stamps_s))
    short = image_at(frames[0], 0.5)
    short.data = short.data[:-1]
    send(ros, camera, handled, [short, *messages])

    expected = expected_points(frames, stamps_s)
    assert [round(to_seconds(point.header.stamp), 6) for point in points] == list(expected)
    heard = zip(expected.values(), points, poses, latents, predictions, strict=True)
    for estimate, point, pose, latent, prediction in heard:
        np.testing.assert_allclose([point.point.x, point.point.y], estimate.prediction, atol=1e-4)
        np.testing.assert_allclose(latent.position, estimate.latent, atol=1e-4)
        covariance = pose.pose.covariance.reshape(6, 6)[:2, :2]
        np.testing.assert_allclose(covariance, estimate.covariance, atol=1e-4)
        assert prediction.name == ['x', 'y', 'time_to_touchdown_s']
        assert (pose.header.frame_id, pose.header.stamp) == ('field', latent.header.stamp)

    # A bag that loops in mid-flight: a new window takes 18 frames.
    points.clear()
    send(ros, camera, handled, messages[40:62])
    assert len(points) == 4
    diagnostics.clear()
    ros.wait_until(lambda: diagnostics)
    assert {pair.key: pair.value for pair in diagnostics[-1].status[0].values}['skipped'] == '1'
    assert 'Traceback' not in ros.stop(node)


@pytest.mark.slow
def test_large_jpegs_are_cropped_and_a_broken_one_is_skipped(ros, flight):
    stamps_s, frames, landing = flight
    ros.start('encoder', lockstep=True, compressed=True)
    handled, points = ros.listen(Header, 'handled'), ros.listen(PointStamped, 'landing_point')
    camera = ros.talk(CompressedImage, 'camera/image_raw/compressed')
    messages = []
    for rgb, stamp_s in zip(frames, stamps_s, strict=True):
        wide = np.pad(cv2.resize(rgb, (720, 720), interpolation=0), [(0, 0), (280, 280), (0, 0)])
        data = array.array('B', cv2.imencode('.jpg', wide[..., ::-1])[1].tobytes())
        messages.append(
            CompressedImage(header=Header(stamp=to_stamp(stamp_s)), format='jpg', data=data)
        )
    messages[50].data = messages[50].data[:1000]
    send(ros, camera, handled, messages)
    assert len(points) > 30
    assert np.hypot(points[-20].point.x - landing[0], points[-20].point.y - landing[1]) < 1


@pytest.mark.slow
def test_a_wandering_rate_with_drops_and_holes_keeps_its_accuracy(ros):
    scene = load_scene('objects')
    scene = scene.replace(camera=scene.camera.replace(rate_hz=60, slowest_hz=15))
    rng, messages = np.random.default_rng(0), []
    with World(scene) as world:
        simulation = Simulation(world, seed=3, throws=1)
        while not (tick := simulation.step()).touchdown:
            if rng.random() > 0.1 and not 3.0 < tick.time_s < 3.2:
                messages.append(image_at(world.render(), tick.time_s))
    ros.start('encoder', lockstep=True)
    handled, points = ros.listen(Header, 'handled'), ros.listen(PointStamped, 'landing_point')
    pictures = ros.listen(Image, 'debug_image')
    send(ros, ros.talk(Image, 'camera/image_raw'), handled, messages)
    errors = [math.dist((p.point.x, p.point.y), tick.touchdown.position[:2]) for p in points]
    assert len(errors) > 20
    assert np.mean(errors) < 0.4
    # No window spans the hole, so the flight's average is repeated.
    held = {(p.point.x, p.point.y) for p in points if 3.31 < to_seconds(p.header.stamp) < 3.49}
    assert len(held) == 1
    assert decode(pictures[-1]).shape == (384, 736, 3)

    diagnostics = ros.listen(DiagnosticArray, '/diagnostics')
    camera = ros.talk(Image, 'camera/image_raw')

    def raises_alarm():
        send(ros, camera, handled, [image_at(np.zeros((128, 128, 3), np.uint8), 9)])
        return diagnostics and 'unlike the training data' in diagnostics[-1].status[0].message

    ros.wait_until(raises_alarm)
    assert diagnostics[-1].status[0].level == DiagnosticStatus.ERROR


@pytest.mark.slow
def test_a_best_effort_640x480_camera_without_stamps_is_heard_by_default(ros, flight):
    node = ros.start('encoder')
    diagnostics = ros.listen(DiagnosticArray, '/diagnostics')
    camera = ros.talk(Image, 'camera/image_raw', sensor_qos(reliable=False))
    message = image_at(cv2.resize(flight[1][0], (640, 480)), 0)

    def forms_windows():
        camera.publish(message)
        ros.spin(1 / 30)
        return diagnostics and diagnostics[-1].status[0].message == 'no target in the picture'

    ros.wait_until(forms_windows)
    assert ros.stop(node).count('no stamps') == 1


@pytest.mark.slow
def test_a_depth_camera_is_refused_naming_the_other_topics(ros):
    node = ros.start('encoder')
    ros.node.create_publisher(Image, 'color', 1)
    camera = ros.talk(Image, 'camera/image_raw')
    camera.publish(Image(height=1, width=1, encoding='16UC1', step=2, data=b'ab'))
    ros.wait_until(lambda: node.poll() == 1)
    assert '16UC1' in ros.stop(node)
    assert f'{ros.namespace}/color' in ros.stop(node)


@pytest.mark.slow
def test_a_missing_model_stops_the_node_at_start_up(ros):
    node = ros.start('encoder', model='nowhere')
    assert node.wait(60) == 1
    assert ros.stop(node).startswith('Error: nowhere is not a model folder')


@pytest.mark.slow
def test_any_model_publishes_its_state_and_prediction_and_no_landing_point(ros, gauges):
    dataset, result = gauges
    stamps_s, frames, targets = next(dataset.episodes())
    ros.start('encoder', lockstep=True, model=result.model)
    handled = ros.listen(Header, 'handled')
    latents, predictions = ros.listen(JointState, 'latent'), ros.listen(JointState, 'prediction')
    send(ros, ros.talk(Image, 'camera/image_raw'), handled, map(image_at, frames, stamps_s + 1))
    assert [message.name for message in latents] == [['z0', 'z1']] * 4
    assert predictions[-1].name == ['far', 'near']
    np.testing.assert_allclose(predictions[-1].position, targets[-1], rtol=0.05)
    assert not ros.node.count_publishers('landing_point')
