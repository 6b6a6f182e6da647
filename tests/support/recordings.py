"""Small bags and videos, made for each test."""

from fractions import Fraction

import av
import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)
EPOCH_S = 1_700_000_000.0


def header(stamp_s, store=ROS2, frame_id='field'):
    stamp = store.types['builtin_interfaces/msg/Time'](*divmod(round(stamp_s * 1e9), 10**9))
    return store.types['std_msgs/msg/Header'](*[0] * (store is ROS1), stamp, frame_id)


def image(stamp_s, pixels, encoding='rgb8', store=ROS2):
    height, width = pixels.shape[:2]
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    kind = store.types['sensor_msgs/msg/Image']
    return kind(header(stamp_s, store), height, width, encoding, 0, len(data) // height, data)


def compressed(stamp_s, data, format='jpeg'):
    kind = ROS2.types['sensor_msgs/msg/CompressedImage']
    return kind(header(stamp_s), format, np.frombuffer(data, np.uint8))


def camera_info(stamp_s, size, matrix, distortion):
    region = ROS2.types['sensor_msgs/msg/RegionOfInterest'](0, 0, 0, 0, False)
    numbers = np.array(distortion, float), matrix.ravel(), np.eye(3).ravel(), np.zeros(12)
    kind = ROS2.types['sensor_msgs/msg/CameraInfo']
    return kind(header(stamp_s), *size[::-1], 'plumb_bob', *numbers, 0, 0, region)


def geometry(name, *values):
    return ROS2.types[f'geometry_msgs/msg/{name}'](*values)


def point(stamp_s, x, y, z=0.0):
    return geometry('PointStamped', header(stamp_s), geometry('Point', x, y, z))


def pose(stamp_s, x, y, z=0.0):
    place = geometry('Pose', geometry('Point', x, y, z), geometry('Quaternion', 0, 0, 0, 1))
    return geometry('PoseStamped', header(stamp_s), place)


def odometry(stamp_s, x, y):
    still = geometry('Twist', geometry('Vector3', 0, 0, 0), geometry('Vector3', 0, 0, 0))
    place = geometry('PoseWithCovariance', pose(stamp_s, x, y).pose, np.zeros(36))
    twist = geometry('TwistWithCovariance', still, np.zeros(36))
    return ROS2.types['nav_msgs/msg/Odometry'](header(stamp_s), 'base_link', place, twist)


def joints(stamp_s, **positions):
    values, none = np.array(list(positions.values()), float), np.zeros(0)
    kind = ROS2.types['sensor_msgs/msg/JointState']
    return kind(header(stamp_s), list(positions), values, none, none)


def stamp_of(message):
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def shade(index, size=(32, 32)):
    """A frame that tells its own number."""
    return np.full((*size, 3), (index % 256, index // 256, 7), np.uint8)


def camera(seconds, start_s=EPOCH_S, topic='/camera', size=(32, 32)):
    return [(topic, image(start_s + n / 30, shade(n, size))) for n in range(round(seconds * 30))]


def in_order(*streams):
    return sorted((item for stream in streams for item in stream), key=lambda m: stamp_of(m[1]))


def transforms(*children):
    """A TFMessage of (name, stamp_s, x) triples."""
    stamped = []
    for name, stamp_s, x in children:
        place = geometry(
            'Transform', geometry('Vector3', x, 0, 0), geometry('Quaternion', 0, 0, 0, 1)
        )
        stamped.append(geometry('TransformStamped', header(stamp_s), name, place))
    return ROS2.types['tf2_msgs/msg/TFMessage'](stamped)


def write_bag(path, messages, kind='mcap'):
    """`messages` are (topic, message) pairs, logged 30 a second in the order given.

    A third item is a message's own log time in seconds.
    """
    if kind == 'ros1_mcap':
        return _write_ros1_mcap(path, messages)
    store, serialize = (ROS1, ROS1.serialize_ros1) if kind == 'ros1' else (ROS2, ROS2.serialize_cdr)
    if kind == 'ros1':
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
    connections = {}
    with writer:
        for number, (topic, message, *log_s) in enumerate(messages):
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            log_ns = int(EPOCH_S) * 10**9 + number * 10**9 // 30
            log_ns = round(log_s[0] * 1e9) if log_s else log_ns
            writer.write(connections[topic], log_ns, serialize(message, name))
    return path


def _write_ros1_mcap(path, messages):
    with path.open('wb') as file:
        writer = McapWriter(file)
        writer.start('ros1')
        definition = ROS1.generate_msgdef('sensor_msgs/msg/Image')[0].encode()
        schema = writer.register_schema('sensor_msgs/Image', 'ros1msg', definition)
        channel = writer.register_channel(messages[0][0], 'ros1', schema)
        for number, (_, message) in enumerate(messages):
            data = bytes(ROS1.serialize_ros1(message, message.__msgtype__))
            writer.add_message(channel, number, data, number)
        writer.finish()
    return path


def write_video(path, frames, stamps_s):
    with av.open(path, 'w') as container:
        stream = container.add_stream('libx264rgb', rate=30, options={'crf': '0'})
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *frames[0].shape[:2], 'rgb24'
        context.time_base = Fraction(1, 3000)
        for rgb, stamp_s in zip(frames, stamps_s, strict=True):
            frame = av.VideoFrame.from_ndarray(rgb, 'rgb24')
            frame.pts, frame.time_base = round(stamp_s * 3000), Fraction(1, 3000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def encode_video(
    path, frames, codec='libx264', rate=30, options=None, pix_fmt='yuv420p', prepare=None, **opening
):
    """`frames` are RGB arrays or PyAV frames. `prepare` may set more on the stream."""
    frames = [
        av.VideoFrame.from_ndarray(frame, 'rgb24') if isinstance(frame, np.ndarray) else frame
        for frame in frames
    ]
    with av.open(path, 'w', **opening) as container:
        quiet = {'x265-params': 'log-level=none'} if codec == 'libx265' else {}
        stream = container.add_stream(codec, rate=rate, options=quiet | (options or {}))
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = frames[0].height, frames[0].width, pix_fmt
        if prepare:
            prepare(stream)
        for frame in frames:
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def moving_bar(count):
    """Frames that tell their own number through lossy codecs: see `bar_number`."""
    frames = np.full((count, 32, 128, 3), 40, np.uint8)
    for number, frame in enumerate(frames):
        frame[:, 2 * number : 2 * number + 2] = 230
    return frames


def bar_number(rgb):
    return int(rgb.mean((0, 2)).argmax()) // 2
