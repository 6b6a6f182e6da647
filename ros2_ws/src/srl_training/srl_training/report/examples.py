"""The picture that opens a report: the model's answers on frames that it was not trained on."""

import numpy as np

from srl_common.task import POINTS
from srl_data.dataset.dataset import Dataset
from srl_training import plots
from srl_training.evaluation import Evaluation, moments

EXAMPLES, MAX_NUMBERS = 8, 4


def examples(dataset: Dataset, evaluation: Evaluation) -> tuple[str, plots.Plot]:
    """A caption and its picture. The errors are evenly spaced in rank, so none is picked."""
    windows, errors, card = evaluation.windows, evaluation.errors, evaluation.encoder.card
    scored = np.flatnonzero(windows.scored)
    ranks = np.unique(np.linspace(0, len(scored) - 1, EXAMPLES).round().astype(int))
    rows = scored[np.argsort(errors[scored])[ranks]]
    frames = [next(moments(evaluation.encoder, dataset, windows.end[[row]]))[0][0] for row in rows]
    titles = [error_title(evaluation, row) for row in rows]
    labels, predictions = windows.targets[rows], evaluation.estimate.prediction[rows]
    text = 'Held-out frames, from the best to the worst. A ring is a label, a cross a prediction'
    if card.task.target.role == POINTS:
        assert evaluation.seen is not None
        scale, offset = card.task.window.cameras[0].frame_from_source()
        pairs = np.reshape([labels, predictions], (2, len(rows), -1, 2)) * scale + offset
        pairs[:, ~evaluation.seen[rows]] = np.nan
        return f'{text}.', plots.points_on_pictures(frames, titles, *pairs)
    pairs = np.array([windows.targets[scored], evaluation.estimate.prediction[scored]])
    low, span = pairs.min(axis=(0, 1)), np.ptp(pairs, axis=(0, 1))
    # The numbers that vary most, as the error weighs them.
    shown = np.sort(np.argsort(-span / evaluation.encoder.error_scales)[:MAX_NUMBERS])
    shares = ((np.array([labels, predictions]) - low) / np.where(span, span, 1))[..., shown]
    names = [card.task.target.labels[index] for index in shown]
    text += ', on a line that spans the held-out values of that number.'
    if len(shown) < len(span):
        text += f' Of the {len(span)} numbers, these vary most.'
    return text, plots.numbers_under_pictures(frames, titles, names, *shares)


def error_title(evaluation: Evaluation, row: int) -> str:
    error = f'{evaluation.errors[row]:.3g} {evaluation.encoder.card.error_unit}'.rstrip()
    withheld = '' if evaluation.published[row] else ', withheld'
    return f'episode {evaluation.windows.episode[row]}: off by {error}{withheld}'
