"""`srl import` on 640×480 bags at 30 Hz, raw and JPEG, one of them ten times the other's length."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import table, timed
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
THROW_FRAMES = 120


def write_bag(path: Path, seconds: int, jpeg: bool) -> None:
    """Sensor noise on a smooth picture, so that neither the bag nor the dataset compresses well."""
    rng, types = np.random.default_rng(0), STORE.types
    scene = cv2.resize(rng.uniform(20, 235, (24, 32, 3)), (640, 480))
    pictures = [(scene + rng.normal(0, 4, scene.shape)).astype(np.uint8) for _ in range(17)]
    payloads = [cv2.imencode('.jpg', p)[1].ravel() if jpeg else p.ravel() for p in pictures]
    kind = 'sensor_msgs/msg/CompressedImage' if jpeg else 'sensor_msgs/msg/Image'
    point = 'geometry_msgs/msg/PointStamped'
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        camera = writer.add_connection('/camera', kind, typestore=STORE)
        events = {
            phase: writer.add_connection(topic, point, typestore=STORE)
            for phase, topic in ((25, '/release'), (95, '/touchdown'))
        }
        for frame in range(30 * seconds):
            stamp_ns = 10**9 + frame * 10**9 // 30
            stamp = types['builtin_interfaces/msg/Time'](*divmod(stamp_ns, 10**9))
            header = types['std_msgs/msg/Header'](stamp, 'field')
            layout = ('jpeg',) if jpeg else (480, 640, 'bgr8', 0, 1920)
            image = types[kind](header, *layout, payloads[frame % len(payloads)])
            writer.write(camera, stamp_ns, STORE.serialize_cdr(image, kind))
            if event := events.get(frame % THROW_FRAMES):
                place = types[point](header, types['geometry_msgs/msg/Point'](*rng.random(3)))
                writer.write(event, stamp_ns, STORE.serialize_cdr(place, point))


rows = []
for jpeg in (False, True):
    for seconds in (32, 320):
        with tempfile.TemporaryDirectory() as scratch:
            write_bag(Path(scratch, 'bag'), seconds, jpeg)
            os.sync()
            taken_s, megabytes = timed('import', Path(scratch, 'bag'), '-o', Path(scratch, 'data'))
            rows.append(
                {
                    'images': 'JPEG' if jpeg else 'raw',
                    'length (s)': seconds,
                    'times real time': seconds / taken_s,
                    'peak memory (MB)': megabytes,
                }
            )
table(rows, 'import')
