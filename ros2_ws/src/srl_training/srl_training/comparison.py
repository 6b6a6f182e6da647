"""Models side by side, on the windows of one dataset that none of them was trained on."""

import time
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import stats

from srl_common.errors import SrlError
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.splits import split
from srl_data.dataset.windows import Windows
from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate
from srl_encoder.model import HEAD, TRUNK, ModelFolder
from srl_training.evaluation import Evaluation, evaluate, moments
from srl_training.search.results import r2_text

TIMED_WINDOWS = 30


def compare(models: Sequence[str], dataset: Dataset) -> dict[str, Any]:
    """Each is paired with the first, and its errors are in the first one's unit."""
    evaluations = [_evaluated(Encoder.load(model), dataset) for model in models]
    # Of a model that has trained on the whole dataset, its earlier self is the one that is scored.
    encoders = [each.encoder for each in evaluations]
    ends = reduce(np.intersect1d, (each.windows.end for each in evaluations))
    if not len(ends):
        raise SrlError(
            f'{dataset.path} has no window that all of the models can be scored on and none was '
            'trained on: use a dataset of other episodes'
        )
    shared = [replace(_at(each, ends), encoder=encoders[0]) for each in evaluations]
    groups = split(dataset, ends).group[ends]
    rows: list[dict[str, Any]] = []
    for name, encoder, own in zip(models, encoders, shared, strict=True):
        summary, card = own.summary(None), encoder.card
        difference, interval = None, None
        if rows:
            difference, interval = paired_difference(own.errors - shared[0].errors, groups)
        rows.append(
            {'model': name, 'as_tested': encoder.model.path != ModelFolder(name).path}
            | {'trunk': card.trunk['name'], 'dimension': card.dimension}
            | {key: summary[key] for key in ('mean', 'p95', 'p99', 'max', 'r2', 'withheld')}
            | {
                'difference': difference,
                'interval_95': interval,
                'parameters': sum(card.parameters.values()),
                'size_bytes': sum(len(encoder.model.read(graph)) for graph in (TRUNK, HEAD)),
                'latency_ms': 1e3 * _latency_s(encoder, dataset, own.windows),
            }
        )
    return {
        'models': rows,
        'windows': len(ends),
        'episodes': len(np.unique(groups)),
        'unit': encoders[0].card.error_unit,
    }


def paired_difference(differences: np.ndarray, groups: np.ndarray) -> tuple[float, Any]:
    """Their mean, and its 95% interval, which is None for a single group.

    The windows of a group are much alike, so only whole groups count as samples.
    """
    mean, members = differences.mean(), np.unique(groups, return_inverse=True)[1]
    sums = np.bincount(members, differences - mean)
    if len(sums) < 2:
        return float(mean), None
    error = np.sqrt(len(sums) * sums.var(ddof=1)) / len(differences)
    reach = stats.t.ppf(0.975, len(sums) - 1) * error
    return float(mean), [float(mean - reach), float(mean + reach)]


def table(figures: dict[str, Any]) -> str:
    rows = [
        {
            'model': row['model'] + ' (as tested)' * row['as_tested'],
            'trunk': row['trunk'],
            'width': str(row['dimension']),
            'mean': f'{row["mean"]:.3g}',
            'against the first (95%)': _against_first(row['difference'], row['interval_95']),
            'p95': f'{row["p95"]:.3g}',
            'R²': r2_text(row['r2']),
            'withheld': f'{row["withheld"]:.1%}',
            'kB': f'{row["size_bytes"] / 1e3:,.0f}',
            'ms': f'{row["latency_ms"]:.2f}',
        }
        for row in figures['models']
    ]
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ['  '.join(map(str.ljust, row, widths)).rstrip() for row in cells]
    unit = f' in {figures["unit"]}' if figures['unit'] else ''
    note = (
        f'Errors{unit} on {figures["windows"]} windows that no model was trained on, worth '
        f'{figures["episodes"]} independent episodes.'
    )
    return '\n'.join([*lines, note])


def _against_first(difference: float | None, interval: list[float] | None) -> str:
    if difference is None:
        return '–'
    if interval is None:
        return f'{difference:+.3g}, too few episodes to tell'
    low, high = interval
    verdict = 'better' if high < 0 else 'worse' if low > 0 else 'not told apart'
    return f'{difference:+.3g} ({low:+.3g} to {high:+.3g}), {verdict}'


def _evaluated(encoder: Encoder, dataset: Dataset) -> Evaluation:
    try:
        return evaluate(encoder, dataset)
    except SrlError as error:
        raise SrlError(f'{encoder.model.path}: {error}') from None


def _at(evaluation: Evaluation, ends: np.ndarray) -> Evaluation:
    """Only the windows that end on these frames."""
    rows, estimate = np.isin(evaluation.windows.end, ends), evaluation.estimate
    parts = {field.name: getattr(estimate, field.name) for field in fields(estimate)}
    extras = {name: values[rows] for name, values in parts.pop('extras').items()}
    return replace(
        evaluation,
        windows=evaluation.windows[rows],
        estimate=Estimate(**{name: values[rows] for name, values in parts.items()}, extras=extras),
        published=evaluation.published[rows],
        seen=None if evaluation.seen is None else evaluation.seen[rows],
    )


def _latency_s(encoder: Encoder, dataset: Dataset, windows: Windows) -> float:
    """The median time from a window's last frame, as prepared, to its estimate, on one core."""
    window = encoder.card.task.window
    cameras = [camera.name for camera in window.cameras]
    indices, windows = windows[:: max(len(windows) // TIMED_WINDOWS, 1)].compact()
    inputs = list(moments(encoder, dataset, indices))
    times_s = []
    for before, after in zip(windows.before, windows.after, strict=True):
        encoder.reset()
        for index in np.union1d(before, after):
            (frames, readings), stamp_s = inputs[index], dataset.stamps_s[indices[index]]
            pictures = dict(zip(cameras, frames, strict=True))
            started_s = time.perf_counter()
            encoder.push(pictures, stamp_s, readings if window.sensors else None)
        times_s.append(time.perf_counter() - started_s)
    return float(np.median(times_s))
