import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import SrlError, read_frames
from srl.inspection import describe
from srl_data.sources.recordings import open_recording
from support import recordings as make
from support.importing import import_as

RED = (220, 30, 30)
BARS = make.moving_bar(40)
B_FRAMES = {'x264-params': 'bframes=3:b-adapt=0:scenecut=0'}


def assert_bars_at(true_hz, path, **options):
    frames = list(read_frames(path, **options))
    assert [make.bar_number(rgb) for _, rgb in frames] == list(range(len(BARS)))
    stamps_s = [stamp_s for stamp_s, _ in frames]
    np.testing.assert_allclose(stamps_s, np.arange(len(BARS)) / true_hz, atol=1e-3)


@pytest.mark.parametrize(
    ('name', 'codec', 'options'),
    [
        *((f'in.{end}', 'libx264', B_FRAMES) for end in ('avi', 'mp4', 'mkv', 'ts', 'm2ts', 'flv')),
        ('in.avi', 'libx264', {'bf': '0'}),
        ('in.avi', 'mpeg4', {'bf': '2'}),
        ('in.avi', 'mpeg2video', {'bf': '2'}),
        ('in.mpg', 'mpeg2video', {'bf': '2'}),
        ('in.webm', 'libvpx-vp9', {}),
        ('in.h264', 'libx264', B_FRAMES),
        ('in.hevc', 'libx265', {}),
        ('in.m2v', 'mpeg2video', {'bf': '2'}),
        ('in.y4m', 'rawvideo', {}),
    ],
)
def test_whole_videos_give_every_frame_its_time_and_report_no_loss(tmp_path, name, codec, options):
    path = make.encode_video(tmp_path / name, BARS, codec, 60, options)
    assert_bars_at(60, path)
    facts = describe(path)
    assert (facts['frames'], facts['losses']) == (40, [])
    assert facts['rate_hz'] == pytest.approx(60, rel=0.01)


def android(path, capture_hz, played_hz):
    def tag(stream):
        stream.container.metadata['com.android.capture.fps'] = capture_hz

    flags = {'movflags': 'use_metadata_tags'}
    return make.encode_video(path, BARS, rate=played_hz, prepare=tag, container_options=flags)


@pytest.mark.parametrize(
    ('capture_hz', 'played_hz', 'true_hz'),
    [
        ('240.000000', 30, 240),
        ('120', 24, 120),
        ('2', 30, 2),
        ('240', 240, 240),
        ('30', 29, 29),
        ('30', 15, 15),
        ('fast', 30, 30),
    ],
)
def test_android_videos_take_the_time_of_filming(tmp_path, capture_hz, played_hz, true_hz):
    path = android(tmp_path / 'in.mp4', capture_hz, played_hz)
    assert_bars_at(true_hz, path)
    assert describe(path)['rate_hz'] == pytest.approx(true_hz)


def test_half_speed_may_be_dim_light_so_the_rate_is_asked_for(tmp_path):
    path = android(tmp_path / 'in.mp4', '60', 30)
    with pytest.raises(SrlError, match='--rate-hz 60 if it is slow motion'):
        next(read_frames(path))
    assert_bars_at(60, path, rate_hz=60)


@pytest.mark.parametrize(
    ('name', 'codec', 'settings'),
    [
        ('in.mjpeg', 'mjpeg', {'pix_fmt': 'yuvj420p'}),
        ('in.pictures', 'png', {'pix_fmt': 'rgb24', 'format': 'image2pipe'}),
        ('in.hevc', 'libx265', {'options': {'x265-params': 'log-level=none:vui-timing-info=0'}}),
    ],
)
def test_a_raw_stream_without_a_rate_asks_for_one(tmp_path, name, codec, settings):
    path = make.encode_video(tmp_path / name, BARS, codec, 90, **settings)
    with pytest.raises(SrlError, match=r'states no frame rate.*--rate-hz'):
        next(read_frames(path))
    assert (describe(path)['frames'], describe(path)['rate_hz']) == (40, None)
    assert_bars_at(90, path, rate_hz=90)


def test_a_rate_must_be_positive_and_for_a_video(tmp_path):
    path = make.encode_video(tmp_path / 'in.mp4', BARS[:2])
    for rate_hz in (0, -1, np.nan, np.inf):
        with pytest.raises(SrlError, match='above 0'):
            next(read_frames(path, rate_hz=rate_hz))
    with pytest.raises(SrlError, match='for videos'):
        next(read_frames(make.write_bag(tmp_path / 'bag', make.camera(0.1)), rate_hz=30))


# H.273's codes for a matrix, and its weights of red and blue.
WEIGHTS = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}


def flat_video(path, rgb, matrix, full_range=False, bits=8, **tags):
    """`rgb` runs from 0 to 1."""
    (red, blue), scale = WEIGHTS[matrix], 2 ** (bits - 8)
    luma = np.dot([red, 1 - red - blue, blue], rgb)
    chroma = np.array([(rgb[2] - luma) / (2 - 2 * blue), (rgb[0] - luma) / (2 - 2 * red)])
    levels = (
        [255 * luma, *128 + 255 * chroma] if full_range else [16 + 219 * luma, *128 + 224 * chroma]
    )
    frame = av.VideoFrame(64, 64, 'yuv420p' if bits == 8 else 'yuv420p10le')
    for plane, level in zip(frame.planes, levels, strict=True):
        kind = np.dtype(np.uint8 if bits == 8 else '<u2')
        plane.update(np.full(plane.buffer_size // kind.itemsize, round(level * scale), kind))

    def tag(stream):
        for name, value in {'colorspace': matrix, 'color_range': 1 + full_range, **tags}.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)

    return make.encode_video(
        path, [frame], options={'qp': '0'}, pix_fmt=frame.format.name, prepare=tag
    )


@pytest.mark.parametrize('bits', [8, 10])
@pytest.mark.parametrize('full_range', [False, True])
@pytest.mark.parametrize('matrix', WEIGHTS)
def test_red_is_red_in_every_matrix_and_range(tmp_path, matrix, full_range, bits):
    path = flat_video(tmp_path / 'in.mp4', np.divide(RED, 255), matrix, full_range, bits)
    np.testing.assert_allclose(next(read_frames(path))[1][20, 20], RED, atol=4)


def hlg(nits):
    luminance = np.dot([0.2627, 0.678, 0.0593], nits / 1000)
    scene = nits / 1000 / luminance ** (0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
    return np.where(scene > 1 / 12, bright, np.sqrt(3 * scene))


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.slow
@pytest.mark.parametrize(('transfer', 'curve'), [(18, hlg), (16, pq)])
def test_hdr_is_read_in_ordinary_colours(tmp_path, transfer, curve):
    # BT.2087's change of primaries, and BT.2408's white of 203 nits.
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    signal = curve(203 * np.dot(to_bt2020, np.divide(RED, 255) ** 2.4))
    path = flat_video(
        tmp_path / 'in.mov', signal, 9, bits=10, color_trc=transfer, color_primaries=9
    )
    np.testing.assert_allclose(next(read_frames(path))[1][20, 20], RED, atol=12)


@pytest.mark.parametrize(
    ('matrix', 'shown'),
    [
        ((1, 0, 0, 1), lambda rgb: rgb),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((-1, 0, 0, -1), lambda rgb: np.rot90(rgb, 2)),
        ((0, 1, -1, 0), lambda rgb: np.rot90(rgb, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((0, 1, 1, 0), lambda rgb: rgb.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda rgb: np.rot90(rgb, 2).swapaxes(0, 1)),
    ],
)
def test_a_display_matrix_turns_and_mirrors_every_frame(tmp_path, matrix, shown):
    frames = np.random.default_rng(0).integers(256, size=(2, 16, 32, 3), dtype=np.uint8)
    path = make.write_video(tmp_path / 'in.mp4', frames, [0, 0.1])
    data, (a, b, c, d) = bytearray(path.read_bytes()), np.multiply(matrix, 1 << 16)
    struct.pack_into('>5i', data, data.rindex(b'tkhd') + 44, a, b, 0, c, d)
    path.write_bytes(data)
    np.testing.assert_array_equal([rgb for _, rgb in read_frames(path)], list(map(shown, frames)))


@pytest.fixture(scope='module')
def noisy_videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp('noisy')
    frames = BARS + np.random.default_rng(0).integers(20, size=BARS.shape, dtype=np.uint8)
    options = B_FRAMES | {'qp': '10'}
    names = ('in.mkv', 'in.ts', 'in.m2ts', 'in.avi')
    return [make.encode_video(folder / name, frames, options=options) for name in names]


@given(st.integers(0, 3), st.floats(0.3, 0.9))
def test_a_cut_video_gives_what_is_there_and_reports_the_loss(tmp_path, noisy_videos, kind, share):
    whole, path = noisy_videos[kind].read_bytes(), tmp_path / noisy_videos[kind].name
    # An odd size, since MPEG-TS cut between two packets is a whole, shorter file.
    path.write_bytes(whole[: int(len(whole) * share) | 1])
    with open_recording(path) as recording:
        frames = list(recording.frames())
    assert 3 < len(frames) < 40
    assert recording.losses
    assert describe(path)['losses']
    if path.suffix != '.avi':
        numbers = [make.bar_number(rgb) for _, rgb in frames]
        assert [round(stamp_s * 30) for stamp_s, _ in frames] == numbers


def test_an_unclosed_matroska_file_says_so(tmp_path):
    path = make.encode_video(tmp_path / 'in.mkv', BARS, container_options={'live': '1'})
    assert 'never closed' in describe(path)['losses'][0]


def test_ten_bits_in_a_16_bit_video_fill_the_range(tmp_path):
    frame = av.VideoFrame.from_ndarray(np.full((32, 32), 880, np.uint16), 'gray16le')
    path = make.encode_video(tmp_path / 'in.mkv', [frame], 'ffv1', pix_fmt='gray16le')
    assert np.all(next(read_frames(path))[1] == 220)


@pytest.mark.parametrize('name', ['in.mp4', 'in.mkv', 'in.avi'])
def test_a_frame_that_cannot_be_decoded_shifts_no_other_in_an_import(tmp_path, name):
    path = make.encode_video(tmp_path / name, BARS, options={'g': '1'})
    with av.open(path) as container:
        packet = bytes(list(container.demux())[20])
    path.write_bytes(path.read_bytes().replace(packet, b'\xff' * len(packet)))
    dataset, account = import_as([path], tmp_path / 'data')
    numbers = list(map(make.bar_number, dataset.frames(np.arange(len(dataset.stamps_s)))))
    assert numbers == (dataset.stamps_s * 30).round().tolist() == [*range(20), *range(21, 40)]
    assert account['losses']
