"""A folder of image files as a recording."""

import io
import logging
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from srl_common import images
from srl_common.errors import SrlError
from srl_data.sources.base import ImageFile, Recording, StampedImage, UnknownRate, checked_rate
from srl_data.sources.picture_names import frame_numbers, named_times_s, natural_key, pattern

# Those that `images.decode` takes as they are, by suffix.
FORMATS = {
    '.jpg': 'jpeg',
    '.jpeg': 'jpeg',
    '.png': 'png',
    '.tif': 'tiff',
    '.tiff': 'tiff',
    '.webp': 'webp',
}
SUFFIXES = (*FORMATS, '.bmp', '.pgm', '.ppm')
_PILLOW_FORMATS = ('JPEG', 'PNG', 'TIFF', 'WEBP', 'BMP', 'PPM')

logger = logging.getLogger(__name__)


def picture_files(folder: Path) -> list[Path]:
    """In natural order, without hidden files and subfolders."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    shown = [path for path in files if path.is_file() and not path.name.startswith('.')]
    return sorted(shown, key=lambda path: natural_key(path.name))


class PictureFolder(Recording):
    """Stamps are the times in the files' names. With `rate_hz`, they are counted from zero."""

    kind = 'a folder of pictures'

    def __init__(self, path: Path, rate_hz: float | None = None) -> None:
        super().__init__(path)
        self._rate_hz = checked_rate(rate_hz)
        self.files = files = self._one_series(picture_files(path))
        self._times_s = named_times_s([file.stem for file in files])
        if self._times_s is not None:
            order = np.argsort(self._times_s, kind='stable')
            self.files, self._times_s = [files[place] for place in order], self._times_s[order]

    @cached_property
    def stamps_s(self) -> np.ndarray:
        files, times_s = self.files, self._times_s
        if self._rate_hz:
            return self.frame_numbers(len(files)) / self._rate_hz
        if times_s is None:
            raise UnknownRate(
                f'the names in {self.path}, such as {files[-1].name}, hold no time in a known '
                "unit: give the pictures' rate with --rate-hz"
            )
        for place in np.flatnonzero(np.diff(times_s) == 0)[:1]:
            raise UnknownRate(
                f'{files[place]} and {files[place + 1].name} have the same time: give each '
                "camera a folder of its own, or one camera's rate with --rate-hz"
            )
        return times_s

    def frame_numbers(self, count: int) -> np.ndarray:
        return frame_numbers([file.stem for file in self.files]).astype(int)

    def undecoded_frames(self) -> Iterator[StampedImage]:
        for stamp_s, file in zip(self.stamps_s.tolist(), self.files, strict=True):
            yield StampedImage(stamp_s, read_picture(file))

    def _one_series(self, files: list[Path]) -> list[Path]:
        """A picture with a name unlike all the others, such as a preview, is no frame."""
        counts = Counter(pattern(file.stem) for file in files)
        series = [name for name, count in counts.items() if count > 1]
        if len(series) > 1:
            raise SrlError(
                f'{self.path} holds several series of pictures ({", ".join(series[:5])}): '
                'give each a folder of its own'
            )
        kept = [file for file in files if not series or pattern(file.stem) == series[0]]
        if len({file.stem for file in kept}) < len(kept):
            raise SrlError(
                f'{self.path} holds pictures whose names differ only in their suffix: '
                'give each kind a folder of its own'
            )
        if others := sorted(set(files) - set(kept)):
            names = ', '.join(file.name for file in others[:5])
            logger.warning(
                'Ignoring what is not named like the frames of %s: %s.', self.path, names
            )
        return kept


def read_picture(path: Path) -> ImageFile:
    """The file as `images.decode` takes it: turned as its EXIF tag says, with all its bits."""
    suffix, content = path.suffix.lower(), path.read_bytes()
    file = ImageFile(FORMATS.get(suffix, suffix[1:]), np.frombuffer(content, np.uint8))
    try:
        with Image.open(io.BytesIO(content), formats=_PILLOW_FORMATS) as header:
            images.check_size(*header.size)
            # Only the header is read. A TIFF's tag is not there, and OpenCV applies that itself.
            exif = Image.Exif()
            exif.load(header.info.get('exif', b''))
            tag = exif.get(ExifTags.Base.Orientation, 1)
            orientation = int(tag) if tag in range(2, 9) else 1
            if orientation == 1 and suffix in FORMATS:
                return file
            # Unlike OpenCV, Pillow notices a file that is cut short.
            header.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        # Decoding it says what is wrong.
        return file
    pixels = cv2.imdecode(file.data, cv2.IMREAD_UNCHANGED)
    if pixels is None:
        return file
    upright = _upright(pixels, orientation)
    return ImageFile('png', cv2.imencode('.png', upright, [cv2.IMWRITE_PNG_COMPRESSION, 0])[1])


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """EXIF's orientations 1 to 4 are flips, and 5 to 8 are the same flips after a transposition."""
    transposed, flip = divmod(orientation - 1, 4)
    pixels = pixels.swapaxes(0, 1) if transposed else pixels
    return np.ascontiguousarray(np.flip(pixels, [(), (1,), (0, 1), (0,)][flip]))
