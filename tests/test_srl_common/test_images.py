import gzip
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from srl_common.images import BrokenFrame, UnusableCamera, bits_filled, decode

RED = (220, 30, 40)
PICTURE = np.full((16, 24, 3), RED, np.uint8)


def raw(pixels, encoding, padding=0, height=None, big_endian=False):
    rows = np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=99)
    return SimpleNamespace(
        height=height or len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=big_endian,
        step=rows.shape[1],
        data=rows.tobytes(),
    )


def packed(format, extension='.jpg', pixels=PICTURE[..., ::-1]):
    return SimpleNamespace(format=format, data=cv2.imencode(extension, pixels)[1].tobytes())


def zstd_transport(image, compress=zstandard.compress):
    layout = (image.height, image.width, image.is_bigendian, image.step, len(image.encoding))
    prefix = struct.pack('<IIBII', *layout) + image.encoding.encode()
    return SimpleNamespace(format='zstd', data=prefix + compress(image.data))


def mosaic(pattern):
    cell = np.array([RED['rgb'.index(letter)] for letter in pattern], np.uint8).reshape(2, 2)
    return np.tile(cell, (8, 12))


def yuv_pairs(*order):
    # BT.601 in studio range, as cameras send it.
    values = {'y': 92, 'u': 104, 'v': 211}
    return np.tile(np.array([values[key] for key in order], np.uint8), (16, 12)).reshape(16, 24, 2)


LAYOUTS = {
    'rgb8': PICTURE,
    'bgr8': PICTURE[..., ::-1],
    '8UC3': PICTURE[..., ::-1],
    'rgba8': np.dstack([PICTURE, PICTURE[..., 0]]),
    'bgra8': np.dstack([PICTURE[..., ::-1], PICTURE[..., 0]]),
    'rgb16': PICTURE.astype('<u2') * 257,
    'yuv422': yuv_pairs(*'uyvy'),
    'uyvy': yuv_pairs(*'uyvy'),
    'yuv422_yuy2': yuv_pairs(*'yuyv'),
    'yuyv': yuv_pairs(*'yuyv'),
    'nv21': np.vstack([np.full((16, 24), 92), np.tile([211, 104], (8, 12))]).astype(np.uint8),
    **{f'bayer_{pattern}8': mosaic(pattern) for pattern in ('rggb', 'bggr', 'gbrg', 'grbg')},
}


@pytest.mark.parametrize('padding', [0, 5])
@pytest.mark.parametrize('encoding', LAYOUTS)
def test_a_red_picture_is_red_in_every_layout(encoding, padding):
    rgb = decode(raw(LAYOUTS[encoding], encoding, padding, height=16))
    assert rgb.shape == PICTURE.shape
    np.testing.assert_allclose(rgb, PICTURE, atol=3)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 7), st.booleans(), st.integers(0, 99))
def test_padding_odd_widths_and_byte_order_change_no_pixel(height, width, padding, big, seed):
    rgb = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    np.testing.assert_array_equal(decode(raw(rgb, 'rgb8', padding)), rgb)
    grey = np.repeat(rgb[..., :1], 3, axis=2)
    np.testing.assert_array_equal(decode(raw(rgb[..., 0], 'mono8', padding)), grey)
    deep = (rgb[..., 0].astype(int) * 256 + 17).astype('>u2' if big else '<u2')
    np.testing.assert_array_equal(decode(raw(deep, 'mono16', padding, big_endian=big)), grey)


@pytest.mark.parametrize(
    'message',
    [
        packed('jpeg'),
        packed('jpg'),
        packed('jpeg '),
        packed('png', '.png'),
        packed('rgb8; jpeg compressed bgr8'),
        packed('rgb8; jpeg compressed rgb8', pixels=PICTURE),
        packed('bayer_rggb8; png compressed ', '.png', mosaic('rggb')),
        packed('rgb8; tiff compressed ', '.tiff', PICTURE),
        packed('bgr8; tiff compressed ', '.tiff'),
        packed('rgba8; tiff compressed ', '.tiff', LAYOUTS['rgba8']),
        packed('bgra8; tiff compressed ', '.tiff', LAYOUTS['bgra8']),
        packed('rgb16; tiff compressed ', '.tiff', LAYOUTS['rgb16']),
        packed('bayer_grbg8; tiff compressed ', '.tiff', mosaic('grbg')),
        packed('bayer_rggb8; jpeg compressed bgr8'),
        packed('webp', '.webp'),
        zstd_transport(raw(PICTURE, 'rgb8', padding=3)),
        zstd_transport(raw(LAYOUTS['bgr8'], 'bgr8'), gzip.compress),
    ],
    ids=lambda message: message.format,
)
def test_compressed_formats_give_true_rgb(message):
    np.testing.assert_allclose(decode(message), PICTURE, atol=3)


@pytest.mark.parametrize(
    ('message', 'named'),
    [
        (raw(np.zeros((4, 4), np.uint16), '16UC1'), '16UC1'),
        (raw(np.zeros((4, 4), np.float32), '32FC1'), '32FC1'),
        (packed('16UC1; compressedDepth png'), 'compressedDepth'),
        (zstd_transport(raw(np.zeros((4, 4), np.uint16), '16UC1')), '16UC1'),
        (packed('h264'), 'video stream'),
        (raw(PICTURE, 'hsv8'), 'hsv8'),
        (raw(PICTURE, 'rgb8', height=100_000), 'limit'),
        (packed('png', '.png', np.zeros((2, 9000), np.uint8)), 'limit'),
    ],
)
def test_depth_and_unknown_or_huge_images_are_refused(message, named):
    with pytest.raises(UnusableCamera, match=named):
        decode(message)


@given(st.floats(0, 0.99))
def test_a_cut_image_is_broken_and_never_half_a_picture(share):
    noise = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    for message in (
        raw(noise, 'rgb8'),
        packed('jpeg', '.jpg', noise),
        packed('png', '.png', noise),
        zstd_transport(raw(noise, 'rgb8')),
    ):
        message.data = message.data[: int(len(message.data) * share)]
        with pytest.raises(BrokenFrame):
            decode(message)


@pytest.mark.parametrize('encoding', ['yuv422', 'rgb8', 'mjpeg', 'unknown'])
@pytest.mark.parametrize('leftovers', [b'', b'\xff\xda\x00' * 400], ids=['exact', 'padded'])
def test_a_jpeg_in_a_raw_image_is_read_as_one(encoding, leftovers):
    message = raw(PICTURE, encoding)
    message.data = packed('jpeg').data + leftovers
    np.testing.assert_allclose(decode(message), PICTURE, atol=3)


def test_pixels_that_start_like_a_jpeg_stay_pixels():
    pink = np.full((16, 24, 3), (0xFF, 0xD8, 0xFF), np.uint8)
    np.testing.assert_array_equal(decode(raw(pink, 'rgb8')), pink)


def test_bayer_sent_as_grey_is_grey_and_says_once_that_colour_is_lost(caplog):
    message = packed('bayer_gbrg8; jpeg compressed mono8', pixels=np.full((16, 24), 88, np.uint8))
    assert np.all(np.array([decode(message), decode(message)]) == 88)
    assert caplog.text.count('Colour is lost') == 1


@pytest.mark.parametrize('bits', [10, 12, 14, 16])
def test_16_bit_images_are_scaled_by_the_bits_that_they_fill(bits):
    def deep(pixels):
        return pixels.astype('<u2') << (bits - 8)

    opaque = np.dstack([deep(PICTURE), np.full((16, 24), 65535, '<u2')])
    for message in (
        raw(deep(PICTURE), 'rgb16', padding=1),
        raw(deep(PICTURE).astype('>u2'), 'rgb16', big_endian=True),
        raw(opaque, 'rgba16'),
        raw(deep(mosaic('rggb')), 'bayer_rggb16'),
        packed('rgb16; png compressed bgr16', '.png', deep(PICTURE[..., ::-1])),
        packed('bayer_bggr16; tiff compressed ', '.tiff', deep(mosaic('bggr'))),
    ):
        assert bits_filled(message) == bits
        np.testing.assert_array_equal(decode(message, bits), PICTURE)
    assert bits_filled(raw(PICTURE, 'rgb8')) is None
    np.testing.assert_array_equal(decode(raw(PICTURE, 'rgb8'), bits), PICTURE)


def test_a_pixel_brighter_than_the_bits_allow_is_white():
    assert np.all(decode(raw(np.full((2, 2), 1024, np.uint16), 'mono16'), bits=10) == 255)
