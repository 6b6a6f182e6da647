"""The plots of a result and of a report. Each takes plain arrays."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from srl_common import task
from srl_training.curves import Curve

LINE = {'color': 'crimson', 'linestyle': '--', 'linewidth': 1}
LABEL: dict[str, Any] = {'marker': 'o', 'ms': 9, 'color': 'deepskyblue', 'mfc': 'none', 'mew': 1.5}
PREDICTION: dict[str, Any] = {'marker': 'x', 'ms': 6, 'color': 'orangered', 'mew': 1.5}
EXAMPLE_COLUMNS = 4


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format='png', dpi=100)
        return buffer.getvalue()


def plain(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace('$', r'\$')


def with_unit(name: str, unit: str) -> str:
    return plain(task.with_unit(name, unit))


def _grid(
    columns: int,
    rows: int = 1,
    size: tuple[float, float] = (5.2, 3.5),
    margins: tuple[float, float, float, float] = (0.85, 0.15, 0.55, 0.35),
) -> tuple[Plot, Any]:
    """A panel's `size`, and its `margins` to the left, right, bottom and top, are in inches.

    They are fixed because Matplotlib's own layout draws each figure three times.
    """
    (width, height), (left, right, bottom, top) = size, margins
    figure = Plot((width * columns, height * rows))
    places = {
        'left': left / width / columns,
        'right': 1 - right / width / columns,
        'bottom': bottom / height / rows,
        'top': 1 - top / height / rows,
        'wspace': (left + right) / (width - left - right),
        'hspace': (bottom + top) / (height - bottom - top),
    }
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=places).ravel()


def _logarithmic(axis: Any) -> None:
    axis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
    axis.set_major_formatter(ticker.StrMethodFormatter('{x:g}'))
    axis.set_minor_formatter(ticker.NullFormatter())


def error_distributions(
    panels: Mapping[str, Mapping[str, np.ndarray]], threshold: float | None, unit: str
) -> Plot:
    """A panel for each dataset, with a histogram for each method."""
    columns = min(len(panels), 2)
    figure, axes = _grid(columns, -(-len(panels) // columns))
    everything = np.concatenate([errors for panel in panels.values() for errors in panel.values()])
    high = max(everything.max(), threshold or 1e-30) * 1.2
    low = max(np.percentile(everything, 0.5), high * 1e-4)
    for ax, (title, panel) in zip(axes, panels.items(), strict=False):
        for name, errors in panel.items():
            ax.hist(np.maximum(errors, low), np.geomspace(low, high, 50), alpha=0.6, label=name)
        if threshold:
            ax.axvline(threshold, label=plain(f'{threshold:.3g} {unit}'), **LINE)
        ax.set(xscale='log', xlabel=with_unit('error', unit), ylabel='windows', title=plain(title))
        _logarithmic(ax.xaxis)
        ax.legend()
    return figure


def bisection_paths(results: Mapping[str, Any]) -> Plot:
    """Error against width for each search's result. The numbers give the order of the probes."""
    figure, axes = _grid(len(results))
    for ax, (title, result) in zip(axes, results.items(), strict=True):
        widths, bounds = zip(*((probe.width, probe.bound) for probe in result.probes), strict=True)
        ax.plot(widths, bounds, 'o-', label=f'{result.settings.statistic}, upper bound')
        ax.plot(widths, [probe.errors['mean'] for probe in result.probes], 's', label='mean')
        for order, point in enumerate(zip(widths, bounds, strict=True), 1):
            ax.annotate(str(order), point, xytext=(4, 6), textcoords='offset points')
        if result.tolerance:
            ax.axhline(result.tolerance, label='tolerance', **LINE)
        ax.set(
            xscale='log', yscale='log', title=plain(title), xlabel='width of the state (numbers)'
        )
        ax.set_ylabel(with_unit('validation error', result.unit))
        ax.set_xticks(widths, map(str, widths))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
        ax.margins(0.08, 0.15)
        _logarithmic(ax.yaxis)
        ax.legend()
    return figure


def training_curves(by_width: Mapping[int, Sequence[Curve]], unit: str) -> Plot:
    """A panel for each trunk, in which the stages of a probe follow each other."""
    trunks = list(dict.fromkeys(curve.trunk for each in by_width.values() for curve in each))
    figure, axes = _grid(len(trunks))
    for ax, trunk in zip(axes, trunks, strict=True):
        colors: dict[str, str] = {}
        for width, curves in by_width.items():
            done = 0
            for curve in (curve for curve in curves if curve.trunk == trunk):
                is_clear = len(by_width) == 1 or curve.stage == f'Width {width}'
                name = curve.stage if is_clear else f'{curve.stage}, width {width}'
                label = None if name in colors else plain(name)
                color = colors.setdefault(name, f'C{len(colors)}')
                steps, errors = np.add(done, curve.steps), np.array(curve.errors, float)
                ax.plot(steps, errors, '.-', color=color, label=label)
                done = steps[-1]
        ax.set(yscale='log', title=plain(trunk), xlabel='steps')
        ax.set_ylabel(with_unit('validation error', unit))
        _logarithmic(ax.yaxis)
        ax.legend()
    return figure


def errors_by_time_and_place(
    by_time: Mapping[str, Sequence[float]],
    places: np.ndarray,
    errors: np.ndarray,
    labels: Sequence[str],
    unit: str,
) -> Plot:
    """The first of `by_time` is the time. `places` are the targets' first two numbers."""
    figure, (left, right) = _grid(2, size=(5.2, 4), margins=(0.85, 0.3, 0.55, 0.15))
    (time_name, times_s), *curves = by_time.items()
    for name, values in curves:
        left.plot(times_s, values, 'o-', label=name)
    left.set(xlabel=plain(time_name), ylabel=with_unit('error', unit), ylim=(0, None))
    left.invert_xaxis()
    left.legend()
    order = np.argsort(errors)
    dots = right.scatter(*places[order].T, c=errors[order], s=12, vmax=np.percentile(errors, 99))
    right.set(xlabel=plain(labels[0]), ylabel=plain(labels[1]), aspect=1)
    figure.colorbar(dots, label=with_unit('error', unit), extend='max')
    return figure


def state_scatter(states: np.ndarray, quantities: Mapping[str, np.ndarray]) -> Plot:
    """The first two numbers of the state, coloured by each quantity from dark to bright."""
    columns = min(len(quantities), 3)
    figure, axes = _grid(columns, -(-len(quantities) // columns), (3.5, 2.6), (0.75, 0.1, 0.5, 0.3))
    for ax, (name, values) in zip(axes, quantities.items(), strict=False):
        second, label = (states[:, 1], 'z1') if states.shape[1] > 1 else (values, plain(name))
        ax.scatter(states[:, 0], second, c=values, s=5)
        ax.set(xlabel='z0', ylabel=label)
        ax.set_title(plain(f'{name}: {values.min():.3g} to {values.max():.3g}'), fontsize=9, y=1)
        ax.locator_params(nbins=3)
    for ax in axes[len(quantities) :]:
        ax.remove()
    return figure


def pictures(
    images: Sequence[np.ndarray],
    titles: Sequence[str],
    columns: int,
    heat: Sequence[np.ndarray] = (),
) -> Plot:
    """Images in a grid, each dimmed where its `heat` is low."""
    height, width = images[0].shape[:2]
    size = (10.4 / columns, 10.4 / columns * height / width + 0.3)
    figure, axes = _grid(columns, -(-len(images) // columns), size, (0.03, 0.03, 0.03, 0.3))
    for ax, image, title in zip(axes, images, titles, strict=False):
        ax.imshow(image)
        ax.set_title(plain(title), fontsize=9, y=1)
    for ax, values in zip(axes, heat, strict=False):
        shade = np.zeros((*values.shape, 4))
        shade[..., 3] = 0.8 * (1 - np.sqrt(values / max(values.max(), 1e-12)))
        ax.imshow(shade, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    for ax in axes:
        ax.axis('off')
    return figure


def points_on_pictures(
    images: Sequence[np.ndarray], titles: Sequence[str], labels: np.ndarray, predictions: np.ndarray
) -> Plot:
    """The last two are pictures × points × 2, in pixels."""
    figure = pictures(images, titles, EXAMPLE_COLUMNS)
    for ax, *pair in zip(figure.axes, labels, predictions, strict=False):
        ax.autoscale(False)
        for points, style in zip(pair, (LABEL, PREDICTION), strict=True):
            ax.plot(*points.T, linestyle='', **style)
    return figure


def numbers_under_pictures(
    images: Sequence[np.ndarray],
    titles: Sequence[str],
    names: Sequence[str],
    labels: np.ndarray,
    predictions: np.ndarray,
) -> Plot:
    """The last two are pictures × names, as shares of a line under each picture."""
    height, width = images[0].shape[:2]
    row_px, left, right = width / 7, 0.04 * width, 0.96 * width
    margin = [(0, round(row_px * (len(names) + 0.3))), (0, 0), (0, 0)]
    padded = [np.pad(image, margin, constant_values=255) for image in images]
    rows = height + row_px * (np.arange(len(names)) + 0.85)
    places = (
        np.stack(np.broadcast_arrays(left + shares * (right - left), rows), axis=-1)
        for shares in (labels, predictions)
    )
    figure = points_on_pictures(padded, titles, *places)
    for ax in figure.axes[: len(images)]:
        ax.hlines(rows, left, right, '0.7', linewidth=1, zorder=1)
        for name, row in zip(names, rows, strict=True):
            ax.text(left, row - 0.3 * row_px, plain(name), fontsize=8, clip_on=True)
    return figure
