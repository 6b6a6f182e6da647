"""The one decoder: any camera message to true RGB. It needs no ROS, only the message's fields."""

import io
from typing import Any

import cv2
import numpy as np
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


class BrokenFrame(SrlError):
    """One damaged image. The next may be fine."""


class UnusableCamera(SrlError):
    """A stream that holds no picture srl can use, such as depth."""


def is_compressed(message: Any) -> bool:
    return hasattr(message, 'format')


def encoding_of(message: Any) -> str:
    return message.format if is_compressed(message) else message.encoding


def check_usable(message: Any) -> None:
    """Raise UnusableCamera for depth, an unknown encoding or an image past the size limit."""
    encoding = encoding_of(message)
    name = encoding.split(';')[0].strip().lower()
    if name in _DEPTH or 'compresseddepth' in encoding.lower():
        raise UnusableCamera(f'{encoding.strip()!r} is a depth image, not a picture')
    if is_compressed(message):
        return
    if _eight_bit(name) not in _LAYOUTS:
        raise UnusableCamera(f'the image encoding {encoding!r} is not supported')
    check_size(message.width, message.height)


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise UnusableCamera(f'a {width}×{height} image is over the limit of {MAX_SIDE_PX} a side')


def decode(message: Any) -> np.ndarray:
    """An Image or CompressedImage as height × width × 3 RGB, in 8 bits."""
    check_usable(message)
    data = np.frombuffer(message.data, np.uint8)
    try:
        return _decode_compressed(message, data) if is_compressed(message) else _raw(message, data)
    except cv2.error as error:
        raise BrokenFrame(f'a broken {encoding_of(message)} image: {error.err}') from None


def as_rgb(pixels: np.ndarray, encoding: str) -> np.ndarray:
    conversion = _LAYOUTS[encoding][1]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _eight_bit(name: str) -> str:
    return name.removesuffix('16') + '8' if name.endswith('16') else name


def _raw(message: Any, data: np.ndarray) -> np.ndarray:
    name = message.encoding.strip().lower()
    channels = _LAYOUTS[_eight_bit(name)][0]
    depth = 2 if name.endswith('16') else 1
    width, step = message.width, message.step
    rows = message.height * 3 // 2 if name.startswith('nv') else message.height
    row_bytes = width * channels * depth
    if not 0 < row_bytes <= step or not 0 < rows * step <= len(data):
        raise BrokenFrame(
            f'{len(data)} bytes are no {width}×{message.height} {name} image with step {step}'
        )
    high_byte = depth - 1 if not message.is_bigendian else 0
    pixels = data[: rows * step].reshape(rows, step)[:, high_byte:row_bytes:depth]
    return as_rgb(pixels.reshape(rows, width, channels), _eight_bit(name))


def _decode_compressed(message: Any, data: np.ndarray) -> np.ndarray:
    # The header gives the size before any memory is spent on the pixels.
    try:
        with Image.open(io.BytesIO(data.data), formats=('JPEG', 'PNG', 'TIFF')) as header:
            check_size(*header.size)
            cut_short = header.format == 'JPEG' and not _has_jpeg_end(data.tobytes())
    except Image.DecompressionBombError:
        raise UnusableCamera(f'an image is over the limit of {MAX_SIDE_PX} a side') from None
    except OSError:
        raise BrokenFrame(f'the {message.format.strip()!r} data is no JPEG, PNG or TIFF') from None
    original, _, stored = message.format.lower().partition(';')
    bayer = _eight_bit(original.strip()) if original.strip().startswith('bayer') else None
    flags = (cv2.IMREAD_GRAYSCALE if bayer else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = None if cut_short else cv2.imdecode(data, flags)
    if pixels is None:
        raise BrokenFrame(f'a broken {message.format.strip()!r} image')
    # "compressed rgb8" means that the encoder was handed RGB where it expects BGR.
    return as_rgb(pixels, bayer or ('rgb8' if 'compressed rgb' in stored else 'bgr8'))


def _has_jpeg_end(data: bytes) -> bool:
    """OpenCV fills the missing part of a cut JPEG with grey, and says nothing."""
    return data.rfind(b'\xff\xd9') > data.rfind(b'\xff\xda')
