"""The panel beside the picture: the status, and the last seconds of prediction and state."""

from collections import deque

import numpy as np

from srl_common.task import FUTURE, POINTS
from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate
from srl_encoder.overlay.drawing import (
    GREY,
    LINE_PX,
    WHITE,
    Color,
    chart,
    color_of,
    width_of,
    write,
)

WIDTH_PX, HEIGHT_PX, MARGIN_PX = 352, 384, 8
BACKGROUND, WARNING = 20, (255, 170, 90)
TRACE_S, MAX_TRACE_FRAMES = 5, 1000
MAX_NUMBERS, MAX_POINTS, MAX_STATES = 7, 12, 14
# The 95% interval of a normal distribution, in standard deviations.
INTERVAL_95 = 1.96


class Panel:
    """It remembers what it has been given, so it is to be drawn for each frame in turn."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._target = encoder, encoder.card.task.target
        is_charted = self._target.role not in (POINTS, FUTURE)
        self._labels = self._target.labels[:MAX_NUMBERS] if is_charted else []
        self._states = min(encoder.card.dimension, MAX_STATES)
        # Each row has a stamp, the charted numbers, their margins, and the state.
        self._rows: deque[np.ndarray] = deque(maxlen=MAX_TRACE_FRAMES)

    def draw(self, stamp_s: float, estimate: Estimate | None) -> np.ndarray:
        self._remember(stamp_s, estimate)
        numbers = len(self._labels)
        columns = np.cumsum([1, numbers, numbers])
        stamps_s, values, margins, states = np.hsplit(np.array(self._rows), columns)
        times = 1 + (stamps_s[:, 0] - stamp_s) / TRACE_S
        panel = np.full((HEIGHT_PX, WIDTH_PX, 3), BACKGROUND, np.uint8)
        inside = panel[:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        lines = self._heading(estimate)
        for number, (text, color) in enumerate(lines, 1):
            write(inside, text, 0, number * LINE_PX, color)
        # The state takes as much room as two numbers.
        top = len(lines) * LINE_PX + MARGIN_PX
        step = (len(inside) - top) // (numbers + 2)
        for index, label in enumerate(self._labels):
            value, margin = values[:, [index]], margins[:, [index]]
            text = _with_margin(value[-1, 0], margin[-1, 0]) if estimate else ''
            area = _titled(inside[top + index * step :][:step], label, text)
            chart(area, times, value, [color_of(0)], margin)
        title = f'state, {self._encoder.card.dimension} wide'
        area = _titled(inside[top + numbers * step :], title, f'last {TRACE_S} s')
        chart(area, times, states, [*map(color_of, range(self._states))])
        return panel

    def _remember(self, stamp_s: float, estimate: Estimate | None) -> None:
        rows, numbers = self._rows, len(self._labels)
        while rows and not stamp_s - TRACE_S <= rows[0][0] <= rows[-1][0] <= stamp_s:
            rows.popleft()
        row = np.full(2 * numbers + self._states, np.nan)
        if estimate:
            margins = INTERVAL_95 * np.hypot(estimate.sigma, estimate.shared)
            shown = estimate.prediction[:numbers], margins[:numbers]
            row = np.concatenate([*shown, estimate.latent[: self._states]])
        rows.append(np.concatenate([[stamp_s], row]))

    def _heading(self, estimate: Estimate | None) -> list[tuple[str, Color]]:
        """As many lines with an estimate as without, so that the charts stay in place."""
        lines = [(self._encoder.status.value, GREY if estimate else WARNING)]
        for name in self._encoder.card.task.extra_names:
            lines.append((f'{name}  {estimate.extras[name]:.3g}' if estimate else name, WHITE))
        if self._target.role == POINTS:
            for index, name in enumerate(self._target.names[: 2 * MAX_POINTS : 2]):
                x, y = estimate.prediction[2 * index :][:2] if estimate else (np.nan, np.nan)
                place = f'{x:.1f}, {y:.1f}' if np.isfinite(x + y) else ''
                lines.append((f'{name.removesuffix("x").rstrip("_. ")}  {place}', color_of(index)))
        elif (hidden := len(self._target.names) - len(self._labels)) and self._labels:
            lines.append((f'{hidden} more numbers are not shown', GREY))
        return lines


def _with_margin(value: float, margin: float) -> str:
    """With as many digits as the margin leaves a meaning to."""
    known_digits = np.nan_to_num(np.log10(1 + abs(value) / max(margin, 1e-30)))
    return f'{value:.{int(min(known_digits, 8)) + 2}g} +/- {margin:.2g}'


def _titled(area: np.ndarray, left: str, right: str) -> np.ndarray:
    """Writes a line of text, and gives the part below it. A long name loses its start."""
    right_x = area.shape[1] - width_of(right)
    left_x = min(right_x - MARGIN_PX - width_of(left), 0)
    write(area, left, left_x, LINE_PX - 4, GREY)
    write(area, right, right_x, LINE_PX - 4)
    return area[LINE_PX:]
