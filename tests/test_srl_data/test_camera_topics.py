import av
import cv2
import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from srl import SrlError, read_frames
from srl.inspection import describe
from srl_data.sources.recordings import open_recording
from support import recordings as make

FOXGLOVE = 'builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format'
FFMPEG = (
    'std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n'
    'uint8 flags\nbool is_bigendian\nuint8[] data'
)
DEFINITIONS = {
    'foxglove_msgs/msg/CompressedImage': FOXGLOVE,
    'foxglove_msgs/msg/CompressedVideo': FOXGLOVE,
    'ffmpeg_image_transport_msgs/msg/FFMPEGPacket': FFMPEG,
}
for name, definition in DEFINITIONS.items():
    make.ROS2.register(get_types_from_msg(definition, name))


def foxglove(stamp_s, data, format, kind='CompressedVideo'):
    message = make.ROS2.types[f'foxglove_msgs/msg/{kind}']
    return message(make.header(stamp_s).stamp, 'camera', np.frombuffer(data, np.uint8), format)


def ffmpeg_packet(stamp_s, data, encoding):
    message = make.ROS2.types['ffmpeg_image_transport_msgs/msg/FFMPEGPacket']
    data = np.frombuffer(data, np.uint8)
    return message(make.header(stamp_s), 128, 32, encoding, 0, 0, False, data)


def camera_bag(path, messages):
    return make.write_bag(path / 'bag', [('/camera', message) for message in messages])


def packets(tmp_path, codec, options):
    """The number of each packet's frame, and its bytes, in the order that they are sent."""
    path = make.encode_video(tmp_path / 'in.nut', make.moving_bar(30), codec, options=options)
    with av.open(path) as container:
        # Drivers repeat the stream's parameters in its keyframes.
        start = container.streams.video[0].codec_context.extradata or b''
        found = [(p.pts, start * p.is_keyframe + bytes(p)) for p in container.demux() if p.size]
    times = sorted(pts for pts, _ in found)
    return [(times.index(pts), data) for pts, data in found]


def assert_bars(path, numbers):
    frames = list(read_frames(path))
    assert [make.bar_number(rgb) for _, rgb in frames] == list(numbers)
    assert [stamp_s for stamp_s, _ in frames] == pytest.approx([5 + n / 30 for n in numbers])


@pytest.mark.parametrize(
    ('wrap', 'codec', 'format'),
    [
        (make.compressed, 'libx264', 'h264'),
        (make.compressed, 'libx265', 'H.265'),
        (foxglove, 'libx264', 'h264'),
        (foxglove, 'libx265', 'h265'),
        (foxglove, 'libvpx-vp9', 'vp9'),
        (ffmpeg_packet, 'libx264', 'libx264'),
        (ffmpeg_packet, 'libx265', 'hevc;yuv420p;bgr8;rgb8'),
    ],
)
@pytest.mark.parametrize('stamped_as_sent', [False, True])
def test_video_topics_give_each_frame_its_stamp(tmp_path, wrap, codec, format, stamped_as_sent):
    messages = [
        wrap(5 + (place if stamped_as_sent else number) / 30, data, format)
        for place, (number, data) in enumerate(packets(tmp_path, codec, {}))
    ]
    path = camera_bag(tmp_path, messages)
    assert_bars(path, range(30))
    facts = describe(path)
    assert (facts['topics']['/camera']['width'], facts['losses']) == (128, [])


@pytest.mark.parametrize('b_frames', [0, 2])
def test_a_video_topic_is_read_from_its_first_keyframe(tmp_path, caplog, b_frames):
    options = {'x264-params': f'keyint=10:scenecut=0:b-adapt=0:bframes={b_frames}'}
    sent = [
        make.compressed(5 + n / 30, data, 'h264')
        for n, data in packets(tmp_path, 'libx264', options)
    ]
    assert_bars(camera_bag(tmp_path, sent[3:]), range(10, 30))
    assert '7 of 27 video messages' in caplog.text
    with pytest.raises(SrlError, match=r'no readable frame.*no keyframe'):
        list(read_frames(camera_bag(tmp_path / 'short', sent[3:9])))


def test_a_recording_of_broken_frames_is_an_error_that_says_why(tmp_path):
    path = camera_bag(tmp_path, [make.compressed(5, b'no picture', 'qoi')] * 3)
    with pytest.raises(SrlError, match="no readable frame: the 'qoi' data is no JPEG"):
        list(read_frames(path))


def test_foxglove_images_are_stamped_by_their_timestamp(tmp_path):
    files = [cv2.imencode('.png', rgb)[1].tobytes() for rgb in make.moving_bar(4)]
    messages = [
        foxglove(5 + n / 30, data, 'png', 'CompressedImage') for n, data in enumerate(files)
    ]
    assert_bars(camera_bag(tmp_path, messages), range(4))


@pytest.mark.parametrize('bits', [8, 10, 12, 14, 16])
def test_a_16_bit_camera_fills_the_range_though_it_starts_in_the_dark(tmp_path, bits):
    levels = [0] + [3] * 24 + [220] * 15
    frames = [np.full((4, 4), level << (bits - 8), np.uint16) for level in levels]
    path = camera_bag(tmp_path, [make.image(5, frame, 'mono16') for frame in frames])
    assert [rgb[0, 0, 0] for _, rgb in read_frames(path)] == levels
    with open_recording(path) as recording:
        assert recording.bits == bits
        assert list(recording.frames(bits=16))[-1][1].max() == 220 >> (16 - bits)
