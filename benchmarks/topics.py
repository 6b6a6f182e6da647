"""The encoder node beside an echo node: delay, rate on large images, start-up and memory.

Usage: topics.py [delay] [rate] [start] [models]. The node has one core to itself, and the camera
the other.
"""

import array
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from common import flight_frames, run_parts
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from inputs import drawn_dataset, enlarged, h264_packets, small_model
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Header

import srl
from srl.launches import DDS_PROFILE
from srl_common.ros import LOSSLESS, image_message, sensor_qos, to_stamp

RATE_HZ = 60
STARTS = 5


class Camera:
    """A new one for each node: Fast DDS takes up to 3 s to find a successor on the same port."""

    def __init__(self, answer=(PointStamped, 'landing_point')):
        rclpy.init()
        self.node = rclpy.create_node('camera')
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.images = {
            'raw': self.node.create_publisher(Image, 'camera/image_raw', sensor_qos(False)),
            'jpeg': self.node.create_publisher(
                CompressedImage, 'camera/image_raw/compressed', sensor_qos(False)
            ),
        }
        self.images['h264'] = self.images['jpeg']
        self._heard, self._counted = {}, 0
        self.node.create_subscription(*answer, self._on_point, LOSSLESS)
        self.node.create_subscription(DiagnosticArray, '/diagnostics', self._on_report, 10)

    @contextmanager
    def beside(self, name, kind, *parameters, env=None):
        """Runs that node; gives its process and the seconds until it was ready."""
        command = [Path(__file__).with_name('echo_node.py'), kind]
        if name == 'encoder':
            command = ['-m', 'srl_encoder.node', '--ros-args']
            for parameter in (f'compressed:={kind != "raw"}', *parameters):
                command += ['-p', parameter]
        started_s = time.perf_counter()
        process = psutil.Popen([sys.executable, '-P', *command], stderr=subprocess.DEVNULL, env=env)
        process.cpu_affinity([max(os.sched_getaffinity(os.getppid()))])

        def ready():
            if kind == 'empty':
                # Every node has this publisher, the camera too.
                return self.node.count_publishers('/parameter_events') > 1
            return self.images[kind].get_subscription_count()

        try:
            while not ready():
                if process.poll() is not None:
                    raise RuntimeError(f'the node ended at once: {process.args}')
                time.sleep(0.005)
            yield process, time.perf_counter() - started_s
        finally:
            process.terminate()
            process.wait()
            self._executor.shutdown()
            self.node.destroy_node()
            rclpy.shutdown()

    def film(self, kind, messages, rate_hz, count):
        """The delays of the answers, and the frames a second that the node took in."""
        self._spin_until(time.perf_counter() + 1)
        self._heard, self._counted, sent = {}, 0, {}
        started_s = time.perf_counter()
        for number in range(count):
            message = messages[number % len(messages)]
            message.header.stamp = stamp = to_stamp(1 + number / rate_hz)
            sent[stamp.sec, stamp.nanosec] = time.perf_counter()
            self.images[kind].publish(message)
            self._spin_until(started_s + (number + 1) / rate_hz)
        seconds = time.perf_counter() - started_s
        self._spin_until(time.perf_counter() + 1.2)
        delays_s = np.array([heard_s - sent[key] for key, heard_s in self._heard.items()])
        return delays_s, max(self._counted, len(delays_s)) / seconds

    def _spin_until(self, end_s):
        while (left_s := end_s - time.perf_counter()) > 0:
            self._executor.spin_once(left_s)

    def _on_point(self, point):
        self._heard[point.header.stamp.sec, point.header.stamp.nanosec] = time.perf_counter()

    def _on_report(self, report):
        """The encoder answers only while a ball flies, but counts every frame."""
        self._counted = int({pair.key: pair.value for pair in report.status[0].values}['frames'])


def messages_of(frames, width, height, kind):
    pictures = enlarged(frames, width, height)
    if kind == 'raw':
        return [image_message(rgb, Header()) for rgb in pictures]
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85]
    jpegs = (cv2.imencode('.jpg', rgb[..., ::-1], quality)[1] for rgb in pictures)
    files = jpegs if kind == 'jpeg' else h264_packets(frames, width, height)
    return [CompressedImage(format=kind, data=array.array('B', bytes(each))) for each in files]


@contextmanager
def on_one_core():
    os.environ['FASTRTPS_DEFAULT_PROFILES_FILE'] = str(DDS_PROFILE)
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    os.environ.setdefault('ROS_DOMAIN_ID', '97')
    os.sched_setaffinity(0, [min(cores := os.sched_getaffinity(0))])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def delay_rows():
    messages = [image_message(frame, Header()) for frame in flight_frames(RATE_HZ, throws=4)]
    rows = []
    for name in ('echo', 'encoder'):
        with (camera := Camera()).beside(name, 'raw'):
            delays_ms = 1e3 * camera.film('raw', messages, RATE_HZ, 2 * len(messages))[0]
        median, p99 = np.percentile(delays_ms, [50, 99])
        rows.append(
            {'node': name, 'answers': len(delays_ms), 'median (ms)': median, 'p99 (ms)': p99}
        )
    return rows


def rate_rows():
    frames, rows = flight_frames(RATE_HZ, throws=1), []
    for width, height in ((640, 480), (1280, 720)):
        for kind in ('raw', 'jpeg', 'h264'):
            row, messages = (
                {'image': f'{width}×{height} {kind}'},
                messages_of(frames, width, height, kind),
            )
            for name in ('echo', 'encoder'):
                with (camera := Camera()).beside(name, kind):
                    delays_s, row[f'{name} (Hz)'] = camera.film(
                        kind, messages, RATE_HZ, 5 * RATE_HZ
                    )
            share = row['encoder (Hz)'] / row['echo (Hz)']
            rows.append(row | {'share': f'{share:.1%}', 'delay (ms)': 1e3 * np.median(delays_s)})
    return rows


def start_rows():
    rows = []
    for label, node in (('empty', ('echo', 'empty')), ('encoder', ('encoder', 'raw'))):
        ready_s = []
        for _ in range(STARTS):
            with (camera := Camera()).beside(*node) as (process, seconds):
                ready_s.append(seconds)
                if len(ready_s) == STARTS:
                    frames = [image_message(frame, Header()) for frame in flight_frames(30, 1)]
                    camera.film('raw', frames, 30, len(frames))
                    megabytes = process.memory_info().rss / 1e6
        rows.append({'node': label, 'ready (s)': np.median(ready_s), 'memory (MB)': megabytes})
    return rows


def model_rows():
    """From a raw image to an answer, for each kind of model. Two cameras share one topic."""
    latent, picture = (JointState, 'latent'), (Image, 'debug_image')
    two = 'cameras:=left=camera/image_raw,right=camera/image_raw'
    rows = []
    for kind, trunk, answer, *parameters in (
        ('numbers', 'keypoints', latent),
        ('numbers', 'keypoints', picture),
        ('numbers', 'votes', latent),
        ('numbers', 'pretrained', latent),
        ('points', 'votes', latent),
        ('two cameras', 'keypoints', latent, two),
        ('no labels', None, latent),
    ):
        row = {'data': kind, 'trunk': trunk, 'topic': f'`{answer[1]}`'}
        model = f'model:={small_model(kind, trunk)}'
        frames = srl.Dataset(drawn_dataset(kind, 200)).frames(np.arange(30))
        for side in (128, 720):
            with (camera := Camera(answer)).beside('encoder', 'raw', model, *parameters):
                delays_s, _ = camera.film('raw', messages_of(frames, side, side, 'raw'), 30, 90)
            row[f'{side}² (ms)'] = 1e3 * np.median(delays_s)
        rows.append(row)
    return rows


if __name__ == '__main__':
    with on_one_core():
        run_parts(delay=delay_rows, rate=rate_rows, start=start_rows, models=model_rows)
