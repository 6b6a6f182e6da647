"""The report of a search with no labels: what the state's numbers mean, and what they predict."""

from typing import Any

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_encoder.model import ModelFolder
from srl_training import plots
from srl_training.report.model_report import (
    BORDER,
    opening_sections,
    probe_section,
    training_sections,
)
from srl_training.report.page import Section, write_report
from srl_training.search.results import SearchResult, probe_path

STEPS_ALONG_AXIS = 7


def write_future_report(dataset: Dataset, result: SearchResult) -> None:
    card = ModelFolder(result.model).card
    with np.load(probe_path(result.model, card.dimension), allow_pickle=False) as file:
        saved = dict(file)
    ranges = [
        {'number': f'z{index}', 'lowest': low, 'highest': high}
        for index, (low, high) in enumerate(card.state_ranges)
    ]
    sections = [
        *opening_sections(dataset, result, *_futures(dataset, saved, result)),
        _axes_section(dataset, saved['frames'], saved['states'], ranges, card.task.window.gap_s),
        probe_section({result.trunk: result}),
        *training_sections(result),
    ]
    write_report(result.model, 'The smallest state', sections)


def _axes_section(
    dataset: Dataset, frames: np.ndarray, states: np.ndarray, ranges: list[Any], gap_s: float
) -> Section:
    strips = []
    for axis, values in enumerate(states.T):
        places = np.zeros((STEPS_ALONG_AXIS, states.shape[1]))
        low, high = np.percentile(values, [2, 98])
        places[:, axis] = np.linspace(low, high, STEPS_ALONG_AXIS)
        # Where no state lies on the axis, the number itself matters more than the others do.
        weights = np.where(np.arange(states.shape[1]) == axis, 3, 1)
        nearest = np.linalg.norm((states - places[:, None]) * weights, axis=2).argmin(axis=1)
        strips.append(_strip([_with_trail(dataset, frame, gap_s) for frame in frames[nearest]]))
    text = (
        'Training frames from a low value of each number to a high one, with the others near '
        'zero. The frame one gap earlier shows through faintly, so that a speed can be seen. Each '
        'number has a mean of 0 and a spread of 1, and the first tells most of the future.'
    )
    figure = plots.pictures(strips, [row['number'] for row in ranges], 1)
    return Section('What each number of the state means', [text], ranges, [figure])


def _futures(
    dataset: Dataset, saved: dict[str, Any], result: SearchResult
) -> tuple[str, plots.Plot | None]:
    """A caption and its picture. A state that predicts only rewards has none."""
    if 'real' not in saved:
        return '', None
    strips = [
        np.vstack([_strip([_frame(dataset, frame) for frame in row]) for row in pair])
        for pair in zip(saved['real'], saved['predicted'], strict=True)
    ]
    titles = [f'episode {dataset.episode[row[0]]}: real, over predicted' for row in saved['real']]
    later = ', '.join(f'{horizon_s:.3g}' for horizon_s in result.horizons_s)
    text = (
        f"Validation windows from the best to the worst: the window's last frame, then {later} s "
        'later. The model predicts features, so a prediction is shown as the training frame '
        'most like it.'
    )
    return text, plots.pictures(strips, titles, 2)


def _frame(dataset: Dataset, frame: int) -> np.ndarray:
    return dataset.frames(np.array([frame]))[0]


def _with_trail(dataset: Dataset, frame: int, gap_s: float) -> np.ndarray:
    start = dataset.starts[dataset.episode[frame]]
    ages_s = dataset.stamps_s[frame] - dataset.stamps_s[start : frame + 1]
    earlier = _frame(dataset, start + np.abs(ages_s - gap_s).argmin())
    return (0.7 * _frame(dataset, frame) + 0.3 * earlier).astype(np.uint8)


def _strip(pictures: list[np.ndarray]) -> np.ndarray:
    return np.hstack([np.pad(picture, BORDER) for picture in pictures])
