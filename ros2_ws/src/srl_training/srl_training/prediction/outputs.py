"""What `srl predict` writes. `render` follows each push, and `write` gets its results."""

import csv
import io
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import FUTURE
from srl_encoder.alignment import Moment
from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate
from srl_encoder.overlay.overlay import Overlay

OTHER_PICTURE_SUFFIXES = ('.avi', '.gif', '.jpg', '.m4v', '.mkv', '.mov', '.png', '.webm')
MAX_HEIGHT_PX, TICKS_PER_S = 1080, 90_000
# A longer pause, or a jump of the clock, is cut out of the video.
MAX_STEP_S = 2.0
# The colour space is that to which PyAV converts. Untagged, players guess it from the size.
H264_OPTIONS = {'preset': 'veryfast', 'crf': '20', 'colorspace': 'smpte170m'}


def output_for(path: Path, encoder: Encoder) -> 'Table | Film':
    if path.suffix.lower() in OTHER_PICTURE_SUFFIXES:
        raise SrlError(f'cannot write {path}: name an .mp4 or a .csv file')
    return Film(encoder) if path.suffix.lower() == '.mp4' else Table(encoder)


class Table:
    """A CSV row for each frame, whose cells are empty where there is no estimate."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        has_target = encoder.card.task.target.role != FUTURE
        self._names = [*encoder.latent_names, *(encoder.prediction_names if has_target else ())]

    def render(self, moment: Moment, estimate: Estimate | None) -> list[str]:
        cells = [''] * len(self._names)
        if estimate:
            values = [*estimate.latent.tolist(), *self._encoder.prediction_values(estimate)]
            cells = [f'{value:.9g}' for value in values[: len(cells)]]
        return [f'{moment.stamp_s:.9f}', *cells]

    def write(self, rows: Iterable[list[str]], file: IO[bytes]) -> None:
        text = io.TextIOWrapper(file, encoding='utf-8', newline='')
        writer = csv.writer(text)
        writer.writerow(['stamp_s', *map(_as_text, self._names)])
        writer.writerows(rows)
        text.detach()


class Film:
    """The first camera's pictures under the overlay, each at its own time."""

    def __init__(self, encoder: Encoder) -> None:
        self._overlay = Overlay(encoder, MAX_HEIGHT_PX)
        self._camera = encoder.card.task.window.cameras[0].name

    def render(self, moment: Moment, estimate: Estimate | None) -> tuple[float, np.ndarray] | None:
        if not moment.pictures:
            return None
        source = moment.pictures[self._camera]
        return moment.stamp_s, self._overlay.draw(source, moment.stamp_s, estimate)

    def write(self, pictures: Iterable[tuple[float, np.ndarray] | None], file: IO[bytes]) -> None:
        import av

        tick = Fraction(1, TICKS_PER_S)
        with av.open(file, 'w', format='mp4') as container:
            stream: Any = container.add_stream('h264', options=H264_OPTIONS, time_base=tick)
            pts, step, last = 0, TICKS_PER_S // 30, None

            def encode(frame: Any) -> None:
                for packet in stream.encode(frame):
                    # Only the last frame's counts, which has no next one to end it.
                    packet.duration = step
                    container.mux(packet)

            for stamp_s, picture in filter(None, pictures):
                now = round(stamp_s * TICKS_PER_S)
                if last is None:
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                else:
                    step = now - last if 0 < now - last <= MAX_STEP_S * TICKS_PER_S else step
                    pts += step
                frame = av.VideoFrame.from_ndarray(picture, 'rgb24')
                frame.pts, frame.time_base, last = pts, tick, now
                encode(frame)
            encode(None)


def _as_text(name: str) -> str:
    """Keeps a user's name from becoming a formula when the CSV is opened."""
    return f"'{name}" if name.lstrip().startswith(('=', '+', '-', '@')) else name
