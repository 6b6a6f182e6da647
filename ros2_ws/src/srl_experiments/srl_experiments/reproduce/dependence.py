"""Tests of whether errors and predictions depend on the state's width, or on its values."""

from typing import Any

import numpy as np
from scipy import stats

from srl_training.objectives.metrics import distances

# Predictions that differ by less than this differ only by rounding.
ROUNDING = 1e-3
CELLS_A_SIDE = 3


def across_widths(predictions: np.ndarray, targets: np.ndarray) -> list[dict[str, Any]]:
    """`predictions` is widths × throws × 2. The effect size is Kendall's W, from 0 to 1."""
    if len(predictions) < 2:
        return []
    rows = []
    for name, values in _quantities(predictions, targets).items():
        p_value, effect = 1.0, 0.0
        if np.ptp(values, axis=0).max() > ROUNDING:
            # Friedman's test, written out because SciPy's needs three widths.
            widths, throws = values.shape
            ranks = stats.rankdata(values, axis=0).mean(axis=1)
            effect = 12 * ((ranks - ranks.mean()) ** 2).sum() / (widths**3 - widths)
            p_value = stats.chi2.sf(throws * (widths - 1) * effect, widths - 1)
        rows.append(_row(name, 'widths that pass', 'Friedman', p_value, effect))
    return rows


def across_states(
    states: np.ndarray, predictions: np.ndarray, targets: np.ndarray
) -> list[dict[str, Any]]:
    """Throws are grouped by thirds of the first two state numbers. The effect size is ε²."""
    thirds = (stats.rankdata(states[:, :2], axis=0) - 1) * CELLS_A_SIDE // len(states)
    cells = np.unique(thirds, axis=0, return_inverse=True)[1].ravel()
    rows = []
    for name, values in _quantities(predictions, targets).items():
        statistic, p_value = stats.kruskal(*(values[cells == cell] for cell in np.unique(cells)))
        rows.append(
            _row(name, 'state values', 'Kruskal–Wallis', p_value, statistic / (len(values) - 1))
        )
    return rows


def _quantities(predictions: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    return {
        'error': distances(predictions, targets),
        'predicted x': predictions[..., 0],
        'predicted y': predictions[..., 1],
    }


def _row(quantity: str, across: str, test: str, p_value: float, effect: float) -> dict[str, Any]:
    figures = {'p': float(p_value), 'effect size': float(effect)}
    return {'quantity': quantity, 'across': across, 'test': test} | figures
