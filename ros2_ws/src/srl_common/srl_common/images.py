"""The one decoder: any camera message to true RGB. It needs no ROS, only the message's fields."""

import io
import logging
import struct
import zlib
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import zstandard
from PIL import Image

from srl_common.errors import SrlError

MAX_SIDE_PX = 8192

# Encoding: bytes a pixel (in the first plane), and the conversion to RGB. OpenCV names a Bayer
# pattern by its second row, where ROS names it by its first.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    'rgb8': (3, None),
    'bgr8': (3, cv2.COLOR_BGR2RGB),
    '8uc3': (3, cv2.COLOR_BGR2RGB),
    'rgba8': (4, cv2.COLOR_RGBA2RGB),
    'bgra8': (4, cv2.COLOR_BGRA2RGB),
    '8uc4': (4, cv2.COLOR_BGRA2RGB),
    'mono8': (1, cv2.COLOR_GRAY2RGB),
    '8uc1': (1, cv2.COLOR_GRAY2RGB),
    'yuv422': (2, cv2.COLOR_YUV2RGB_UYVY),
    'uyvy': (2, cv2.COLOR_YUV2RGB_UYVY),
    'yuv422_yuy2': (2, cv2.COLOR_YUV2RGB_YUY2),
    'yuyv': (2, cv2.COLOR_YUV2RGB_YUY2),
    'nv21': (1, cv2.COLOR_YUV2RGB_NV21),
    'nv12': (1, cv2.COLOR_YUV2RGB_NV12),
    'bayer_rggb8': (1, cv2.COLOR_BayerBG2RGB),
    'bayer_bggr8': (1, cv2.COLOR_BayerRG2RGB),
    'bayer_gbrg8': (1, cv2.COLOR_BayerGR2RGB),
    'bayer_grbg8': (1, cv2.COLOR_BayerGB2RGB),
}
_DEPTH = ('16uc1', '16sc1', '32fc1', '64fc1')
_JPEG_ENCODINGS = ('jpeg', 'jpg', 'mjpeg', 'mjpg')
_JPEG_START, _JPEG_END, _GZIP_START = b'\xff\xd8\xff', b'\xff\xd9', b'\x1f\x8b'
# zstd_image_transport's prefix: height, width, byte order, step, and the encoding's length.
_ZSTD_PREFIX = struct.Struct('<IIBII')
# FFmpeg's name for a codec, and what drivers and encoders have in their names for it.
_VIDEO_CODECS = {
    'h264': ('264', 'avc'),
    'hevc': ('265', 'hevc'),
    'vp8': ('vp8',),
    'vp9': ('vp9',),
    'av1': ('av1',),
}

_AT_HALF_SIZE = cv2.IMREAD_REDUCED_COLOR_2 | cv2.IMREAD_IGNORE_ORIENTATION

MayHalve = Callable[[int, int], bool]
"""Whether an image of this width and height would do at half of each."""

logger = logging.getLogger(__name__)


class BrokenFrame(SrlError):
    """One damaged image. The next may be fine."""


class UnusableCamera(SrlError):
    """A stream that holds no picture srl can use, such as depth."""


class RawImage(NamedTuple):
    """The fields of a sensor_msgs/Image, for pixels that came in another form."""

    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: np.ndarray


def is_compressed(message: Any) -> bool:
    return hasattr(message, 'format')


def encoding_of(message: Any) -> str:
    return message.format if is_compressed(message) else message.encoding


def video_codec(message: Any) -> str | None:
    """FFmpeg's name for the codec, if the message is a piece of a video stream."""
    return _codec_named(encoding_of(message).lower())


@lru_cache(maxsize=64)
def _codec_named(encoding: str) -> str | None:
    matches = (codec for codec, marks in _VIDEO_CODECS.items() if any(m in encoding for m in marks))
    return next(matches, None)


def check_usable(message: Any) -> None:
    """Raise UnusableCamera for depth, an unknown encoding or an image past the size limit."""
    encoding, name = encoding_of(message), _name(message)
    if name in _DEPTH or 'compresseddepth' in encoding.lower():
        raise UnusableCamera(f'{encoding.strip()!r} is a depth image, not a picture')
    if video_codec(message):
        raise UnusableCamera(
            f'{encoding.strip()!r} is a video stream, not single images: republish it as raw images'
        )
    if name == 'zstd':
        if layout := _zstd_layout(message):
            check_usable(layout)
    elif not _is_image_file(message):
        if _eight_bit(name) not in _LAYOUTS or not hasattr(message, 'step'):
            raise UnusableCamera(f'the image encoding {encoding!r} is not supported')
        check_size(message.width, message.height)


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise UnusableCamera(f'a {width}×{height} image is over the limit of {MAX_SIDE_PX} a side')


def decode(message: Any, bits: int = 16, may_halve: MayHalve | None = None) -> np.ndarray:
    """An Image or CompressedImage as height × width × 3 RGB, in 8 bits.

    `bits` is how many bits of a 16-bit image its camera fills. It has no effect on other images.
    A colour JPEG is decoded at half its size if `may_halve` allows it, which is quicker.
    """
    pixels, layout = _stored_pixels(message, may_halve)
    if pixels.itemsize == 2:
        pixels = np.minimum(pixels >> (bits - 8), 255).astype(np.uint8)
    try:
        return as_rgb(pixels, layout)
    except cv2.error as error:
        raise BrokenFrame(f'a broken {encoding_of(message)} image: {error.err}') from None


def bits_filled(message: Any) -> int | None:
    """How many bits the brightest pixel of a 16-bit image takes. None for an 8-bit image."""
    pixels, layout = _stored_pixels(message)
    colours = pixels[..., :3] if layout in ('rgba8', 'bgra8') else pixels
    return int(colours.max()).bit_length() if pixels.itemsize == 2 else None


def lost_colour(message: Any) -> str | None:
    """What to tell the user if a colour camera's image was made grey on its way."""
    name, encoding = _name(message), encoding_of(message).strip()
    if 'compressed mono' in encoding.lower() and name.startswith(('bayer', 'yuv', 'uyvy', 'yuyv')):
        return (
            f'Colour is lost: {encoding!r} images were made grey when they were compressed. '
            'For colour, use the raw topic, or convert it to rgb8 before it is compressed.'
        )
    return None


def as_rgb(pixels: np.ndarray, encoding: str) -> np.ndarray:
    conversion = _LAYOUTS[encoding][1]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _name(message: Any) -> str:
    """The encoding that the camera gave, without what compression has added."""
    return encoding_of(message).partition(';')[0].strip().lower()


def _eight_bit(name: str) -> str:
    return name.removesuffix('16') + '8' if name.endswith('16') else name


def _is_image_file(message: Any) -> bool:
    """usb_cam's raw_mjpeg puts a JPEG file in an Image, and names some raw encoding."""
    if is_compressed(message) or _name(message) in _JPEG_ENCODINGS:
        return True
    if bytes(message.data[:3]) != _JPEG_START:
        return False
    # Three pixel values can look like the start of a JPEG; a whole header cannot.
    try:
        _read_header(np.frombuffer(message.data, np.uint8), 'jpeg')
    except BrokenFrame:
        return False
    return True


def _stored_pixels(message: Any, may_halve: MayHalve | None = None) -> tuple[np.ndarray, str]:
    """The values in 8 or 16 bits, and their key in _LAYOUTS."""
    check_usable(message)
    if _name(message) == 'zstd':
        return _raw_pixels(_unpack_zstd(message))
    return _file_pixels(message, may_halve) if _is_image_file(message) else _raw_pixels(message)


def _raw_pixels(message: Any) -> tuple[np.ndarray, str]:
    name, data = _name(message), np.frombuffer(message.data, np.uint8)
    channels = _LAYOUTS[_eight_bit(name)][0]
    depth = 2 if name.endswith('16') else 1
    width, step, rows = message.width, message.step, _rows(message)
    row_bytes = width * channels * depth
    if not 0 < row_bytes <= step or not 0 < rows * step <= len(data):
        raise BrokenFrame(
            f'{len(data)} bytes are no {width}×{message.height} {name} image with step {step}'
        )
    pixels = data[: rows * step].reshape(rows, step)[:, :row_bytes]
    if depth == 2:
        pixels = pixels.view('>u2' if message.is_bigendian else '<u2')
    return pixels.reshape(rows, width, channels), _eight_bit(name)


def _rows(message: Any) -> int:
    return message.height * 3 // 2 if _name(message).startswith('nv') else message.height


def _zstd_layout(message: Any) -> RawImage | None:
    """The image that zstd_image_transport describes, with its pixels still packed."""
    data = np.frombuffer(message.data, np.uint8)
    if len(data) < _ZSTD_PREFIX.size:
        return None
    height, width, is_bigendian, step, length = _ZSTD_PREFIX.unpack_from(data.data)
    name, packed = np.split(data[_ZSTD_PREFIX.size :], [length])
    encoding = name.tobytes().decode(errors='replace')
    if not len(packed) or encoding.strip().lower() == 'zstd':
        return None
    return RawImage(height, width, encoding, is_bigendian, step, packed)


def _unpack_zstd(message: Any) -> RawImage:
    layout = _zstd_layout(message)
    # No pixel takes over 8 bytes, so a damaged step can't use up the memory.
    if layout is None or not layout.height or not 0 < layout.step <= 8 * MAX_SIDE_PX:
        raise BrokenFrame('a broken zstd image')
    packed, size = layout.data.tobytes(), _rows(layout) * layout.step
    try:
        # Despite its name, the transport's first releases write gzip.
        if packed.startswith(_GZIP_START):
            data = zlib.decompressobj(wbits=31).decompress(packed, size)
        else:
            data = zstandard.ZstdDecompressor().stream_reader(packed).read(size)
    except (zlib.error, zstandard.ZstdError) as error:
        raise BrokenFrame(f'a broken zstd image: {error}') from None
    return layout._replace(data=np.frombuffer(data, np.uint8))


def _file_pixels(message: Any, may_halve: MayHalve | None) -> tuple[np.ndarray, str]:
    data, encoding = np.frombuffer(message.data, np.uint8), encoding_of(message).strip()
    header, header_bytes = _read_header(data, encoding)
    is_jpeg = header.format == 'JPEG'
    halves = is_jpeg and header.mode == 'RGB' and may_halve and may_halve(*header.size)
    mode = _AT_HALF_SIZE if halves else cv2.IMREAD_UNCHANGED
    # OpenCV fills the missing part of a cut JPEG with grey, and says nothing.
    cut_short = is_jpeg and data.tobytes().find(_JPEG_END, header_bytes) < 0
    try:
        pixels = None if cut_short else cv2.imdecode(data, mode)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise BrokenFrame(f'a broken {encoding!r} image')
    if pixels.dtype not in (np.uint8, np.uint16):
        raise UnusableCamera(f'{encoding!r} images of {pixels.dtype} are not supported')
    if pixels.ndim == 3:
        order = 'rgb' if _is_stored_as_rgb(message) else 'bgr'
        return pixels, f'{order}8' if pixels.shape[2] == 3 else f'{order}a8'
    if note := lost_colour(message):
        _warn_once(note)
        return pixels, 'mono8'
    layout = _eight_bit(_name(message))
    return pixels, layout if layout.startswith('bayer') and layout in _LAYOUTS else 'mono8'


def _read_header(data: np.ndarray, encoding: str) -> tuple[Image.Image, int]:
    """The file's header and the length of that. Checks the size before memory is spent on it."""
    file = io.BytesIO(data.data)
    try:
        with Image.open(file, formats=('JPEG', 'PNG', 'TIFF', 'WEBP')) as header:
            check_size(*header.size)
            return header, file.tell()
    except Image.DecompressionBombError:
        raise UnusableCamera(f'an image is over the limit of {MAX_SIDE_PX} a side') from None
    except (OSError, ValueError):
        raise BrokenFrame(f'the {encoding!r} data is no JPEG, PNG, TIFF or WebP') from None


def _is_stored_as_rgb(message: Any) -> bool:
    """Whether the encoder was handed RGB where it expects BGR.

    compressed_image_transport writes "ORIGINAL; KIND compressed TARGET". Where it names no target,
    as for TIFF, it has passed the original on as it was.
    """
    _, compressed, target = encoding_of(message).lower().partition(' compressed')
    return bool(compressed) and (target.strip() or _name(message)).startswith('rgb')


@cache
def _warn_once(text: str) -> None:
    logger.warning('%s', text)
