"""When the rows of a table were taken: by a column of times in some unit, or of frame numbers."""

import re

import numpy as np

from srl_common.errors import SrlError
from srl_data.importing.settings import ImportSettings
from srl_data.sources.tables.cells import header_key, is_number
from srl_data.sources.tables.choosing import named_columns, titles
from srl_data.sources.tables.sheet import Column, Sheet
from srl_data.sources.time_units import in_seconds, unix_unit

FRAME = 'frame'
_UNIT_SPELLINGS = {
    's': 's|secs?|seconds?',
    'ms': 'ms|msecs?|millis|milliseconds?',
    'us': 'us|μs|usecs?|micros|microseconds?',
    'ns': 'ns|nsecs?|nanos|nanoseconds?',
}
_UNIT = '(?:_(?:{}))?'.format('|'.join(f'(?P<{u}>{s})' for u, s in _UNIT_SPELLINGS.items()))
_TIME = re.compile(rf'(?:time|t|stamp|timestamp|time_stamp){_UNIT}')
# SLEAP and DeepLabCut count from 0. The latter's column is headed by the label of its header row.
_FROM_ZERO = ('frame_idx', 'frame_index', 'coords')
_FRAMES = (*_FROM_ZERO, 'frame', 'frames', 'frame_number', 'frame_num', 'frame_no', 'frameno')
# What `rostopic echo -p` calls the time of measuring. Its first column is the time of arrival.
_ROS_STAMP = 'field_header_stamp'
_ROSTOPIC = re.compile(r'"?%time\W+field', re.IGNORECASE)


def is_clock(key: str) -> bool:
    return bool(_TIME.fullmatch(key)) or key in _FRAMES


def find_clock(keys: list[str], settings: ImportSettings) -> int | None:
    """The place of the first column that says when a row was taken."""
    named = header_key(settings.time_column or '')
    return next((n for n, key in enumerate(keys) if is_clock(key) or (key and key == named)), None)


class TableClock:
    """`columns` are what `read` needs the numbers of. It then sets `times_s`, or else `frames`."""

    def __init__(self, sheet: Sheet, settings: ImportSettings) -> None:
        self._sheet, self._settings = sheet, settings
        self.times_s: np.ndarray | None = None
        self.frames: np.ndarray | None = None
        self._by_key = {column.key: column for column in reversed(sheet.columns)}
        self.column = self._choose()
        self.unit = settings.time_unit or self._stated_unit()
        self._sub_frame = self._by_key.get('sub_frame') if self.unit == FRAME else None
        self.columns = {each.title: each for each in (self.column, self._sub_frame) if each}

    def read(self, numbers: dict[str, np.ndarray]) -> None:
        settings, times = self._settings, numbers[self.column.title]
        if self.unit != FRAME:
            self.unit = self.unit or unix_unit(times)
            self.times_s = in_seconds(times, self.unit or 's') + settings.offset_s
            self._refuse_clip(times)
        elif self._sub_frame:
            parts = np.nan_to_num(numbers[self._sub_frame.title])
            samples = (times - 1) * (parts.max() + 1) + parts
            self.times_s = samples / self._vicon_rate_hz() + settings.offset_s
        elif (times % 1).any():
            raise SrlError(
                f'{self._sheet.path}: {self.column.title} holds no whole frame numbers: '
                'give its unit with --time-unit'
            )
        elif settings.offset_s and not settings.sensor:
            raise SrlError(
                f'{self._sheet.path} counts frames: shift it with --first-frame, '
                'not with --clock-offset-s'
            )
        else:
            self.frames = times
        if self.frames is None and settings.first_frame is not None:
            raise SrlError(f'{self._sheet.path} has times: leave out --first-frame')

    def frames_from_zero(self, count: int) -> np.ndarray:
        """`count` is that of the recording's frames."""
        frames, path, first = self.frames, self._sheet.path, self._settings.first_frame
        assert frames is not None
        if first is None and (self.column.key in _FROM_ZERO or frames.min() == 0):
            first = 0
        elif first is None and frames.max() < count:
            raise SrlError(
                f'the frames in {path} may be counted from 0 or from 1: give --first-frame 0 or 1'
            )
        frames = frames - (1 if first is None else first)
        for place in np.flatnonzero((frames < 0) | (frames >= count))[:1]:
            raise SrlError(
                f'{path}, row {self._sheet.rows[place]} is outside the recording, which has '
                f'{count} frames: give --first-frame, or a column of times if they are another '
                "device's frames"
            )
        return frames

    def _choose(self) -> Column:
        sheet, stamps = self._sheet, self._by_key.get(_ROS_STAMP)
        if self._settings.time_column:
            found = list(named_columns(sheet, self._settings.time_column, '--time-column').values())
        elif stamps and set(stamps.cells.values()) != {'0'}:
            found = [stamps]
        else:
            times = [column for column in sheet.columns if _TIME.fullmatch(column.key)]
            found = times or [column for column in sheet.columns if column.key in _FRAMES]
        if len(found) != 1:
            raise SrlError(
                f"{sheet.path} does not say which column has the rows' times: give --time-column "
                f'one of {titles(found or sheet.columns)}'
            )
        return found[0]

    def _stated_unit(self) -> str | None:
        key = self.column.key
        if key in _FRAMES:
            return FRAME
        # Both columns of `rostopic echo -p` are nanoseconds, even near the start of a simulation.
        if key == _ROS_STAMP or (key == 'time' and _ROSTOPIC.match(''.join(self._sheet.top[-1:]))):
            return 'ns'
        stated = re.search(f'{_UNIT}$', key)
        return stated.lastgroup if stated else None

    def _vicon_rate_hz(self) -> float:
        """Vicon counts its own frames from 1, and gives their rate alone on a line above."""
        alone = (line.strip().strip(',;\t"') for line in self._sheet.top)
        rates_hz = [float(cell) for cell in alone if re.fullmatch(r'[1-9]\d*(\.\d+)?', cell)]
        if len(rates_hz) != 1:
            raise SrlError(
                f'{self._sheet.path} does not state the rate of its frames: keep the line with '
                'it above the header, as Vicon writes it'
            )
        return rates_hz[0]

    def _refuse_clip(self, times: np.ndarray) -> None:
        """Tracker's time is 0 where the chosen clip starts, but its frames are the video's."""
        frames = self._by_key.get(FRAME)
        first = frames.cells.get(self._sheet.rows[0], '') if frames else ''
        is_late = is_number(first) and float(first.replace(',', '.')) > 1
        if (
            is_late
            and times[0] == 0
            and not self._settings.given(['time_column', 'clock_offset_s'])
        ):
            raise SrlError(
                f'in {self._sheet.path}, time 0 is at frame {first}: give --time-column frame if '
                f"those are the recording's frames, or else --time-column '{self.column.title}'"
            )
