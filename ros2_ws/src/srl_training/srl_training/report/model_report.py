"""What there is to say about one model: the report of a search, and part of a reproduction's."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_encoder.encoder import Encoder
from srl_training import plots
from srl_training.evaluation import Evaluation, evaluate, moments
from srl_training.report.examples import error_title, examples
from srl_training.report.page import Section, write_report
from srl_training.search.results import SearchResult

# Beside the scored windows, a report looks at about this many from all over the episodes.
MAX_WINDOWS = 4000
BORDER = [(0, 0), (1, 1), (0, 0)]
EXAMPLES, MAX_QUANTITIES = 4, 12
# A frame is covered cell by cell. A trunk of more parameters is slow, and gets half as many a side.
COVER_CELLS, MIN_CELL_PX, MAX_QUICK_PARAMETERS = 16, 8, 50_000


def write_model_report(dataset: Dataset, result: SearchResult) -> None:
    encoder = Encoder.load(result.model)
    evaluation = evaluate(encoder, dataset, others=MAX_WINDOWS)
    summary = evaluation.summary(result.tolerance)
    errors = {'validation and test': {result.trunk: evaluation.errors[evaluation.windows.scored]}}
    sections = [
        *opening_sections(dataset, result, *examples(dataset, evaluation)),
        Section(
            'Each number on the test part',
            [
                'Nothing was decided on this part. Errors are root mean squares in the '
                "number's own unit; the constant is the mean of the training labels."
            ],
            result.number_rows(),
        ),
        Section(
            'The held-out episodes',
            ['Of the validation and test parts together, as are the pictures in this report.'],
            [{key.replace('_', ' '): x for key, x in summary.items() if x not in (None, '')}],
            [plots.error_distributions(errors, result.tolerance, result.unit)],
        ),
        probe_section({result.trunk: result}),
        *training_sections(result),
        *model_sections(encoder, dataset, evaluation),
    ]
    write_report(result.model, 'The smallest state', sections)


def opening_sections(
    dataset: Dataset, result: SearchResult, caption: str, picture: plots.Plot | None
) -> list[Section]:
    """The verdict with one picture of predictions, and then the notes."""
    *found, verdict = result.headline
    sources = '; '.join(source.name for source in dataset.sources)
    data = f'The data: {sources} ({len(dataset)} episodes).'
    figures = [picture] if picture else []
    return [
        Section('Result', [*found, *[caption] * len(figures)], figures=figures, lead=verdict),
        Section('Notes', [*result.notes, data]),
    ]


def training_sections(result: SearchResult) -> list[Section]:
    """None if no probe was trained by steps."""
    curves = {probe.width: probe.curves for probe in result.probes if probe.curves}
    if not curves:
        return []
    text = (
        'The mean validation error of the part that each stage trains, for each trunk that was '
        'tried. Where it still falls steeply at the end, a higher --effort may help; where it '
        'rises, more data may.'
    )
    data = {width: [curve.model_dump() for curve in each] for width, each in curves.items()}
    figure = plots.training_curves(curves, result.unit)
    return [Section('Error during training', [text], figures=[figure], data=data)]


def probe_section(results: dict[str, SearchResult]) -> Section:
    rows = [
        {'search': name, 'width': probe.width}
        | probe.errors
        | {'bound': probe.bound, 'R²': probe.r2, 'passes': probe.passed, 'fits': probe.attempts}
        | {'seconds': probe.seconds}
        for name, result in results.items()
        for probe in result.probes
    ]
    text = (
        'Every probe, in the order it ran. The figures are those of the validation part. '
        'More than one fit means that a failed one was restarted.'
    )
    return Section('Error against width', [text], rows, [plots.bisection_paths(results)])


def model_sections(
    encoder: Encoder, dataset: Dataset, evaluation: Evaluation, prefix: str = ''
) -> list[Section]:
    sections = [
        *([_timing_section(encoder, evaluation)] if encoder.card.task.scored_at else []),
        _state_section(dataset, evaluation),
        _attention_section(encoder, dataset, evaluation),
        _worst_section(dataset, evaluation),
        Section(
            'Parameters',
            ['The fusion includes the state layer. The decoder is the model on top of the state.'],
            [encoder.card.parameters],
        ),
    ]
    return [replace(section, title=prefix + section.title) for section in sections]


def _timing_section(encoder: Encoder, evaluation: Evaluation) -> Section:
    windows, errors, task = evaluation.windows, evaluation.errors, encoder.card.task
    usual = windows.present & windows.trainable
    if not usual.any():
        usual = windows.present
    times_s = windows.extras[:, 0]
    bins = np.floor(times_s / times_s.max() * 9.999)
    groups = [usual & (bins == index) for index in np.unique(bins[usual])]
    by_time = {
        task.extra_names[0]: [float(times_s[group].mean()) for group in groups],
        'mean': [float(errors[group].mean()) for group in groups],
        'p95': [float(np.percentile(errors[group], 95)) for group in groups],
    }
    withheld = 1 - evaluation.published[usual].mean()
    text = f'{withheld:.1%} of the windows with a target get no estimate.'
    if not windows.present.all():
        text += (
            f' {evaluation.published[~windows.present].mean():.1%} of those without one get one.'
        )
    places, errors = windows.targets[windows.scored, :2], errors[windows.scored]
    figure = plots.errors_by_time_and_place(
        by_time, places, errors, task.target.labels, encoder.card.error_unit
    )
    return Section('When and where the errors fall', [text], figures=[figure], data=by_time)


def _state_section(dataset: Dataset, evaluation: Evaluation) -> Section:
    windows, task = evaluation.windows, dataset.task
    quantities = dict(zip(task.target.labels, windows.targets.T, strict=True))
    quantities |= zip(task.extra_names, windows.extras.T, strict=True)
    for name, values in dataset.truth.items():
        quantities[name] = values[windows.end]
    states = evaluation.estimate.latent[windows.present]
    varying = {name: values[windows.present] for name, values in quantities.items()}
    varying = {name: values for name, values in varying.items() if np.ptp(values) > 0}
    shown = dict(itertools.islice(varying.items(), MAX_QUANTITIES))
    rows = [
        {'quantity': name}
        | {
            f'z{i}': round(float(np.corrcoef(z, values)[0, 1]), 3)
            for i, z in enumerate(states.T[:8])
        }
        for name, values in shown.items()
    ]
    text = 'How the state correlates with true quantities. Below, each colours it: dark is low.'
    figures = [plots.state_scatter(states, shown)] if shown else []
    return Section('What the state holds', [text], rows, figures)


def _attention_section(encoder: Encoder, dataset: Dataset, evaluation: Evaluation) -> Section:
    scored, cameras = np.flatnonzero(evaluation.windows.scored), encoder.card.task.window.cameras
    pictures, titles, heat = [], [], []
    for index, camera in enumerate(cameras):
        for row in scored[np.linspace(0, len(scored) - 1, EXAMPLES).astype(int)]:
            window = _window_of(dataset, evaluation, row)
            pictures.append(window[-1][0][index])
            name = f', {camera.name}' * (len(cameras) > 1)
            titles.append(f'episode {evaluation.windows.episode[row]}{name}')
            heat.append(_sensitivity(encoder, window, index))
    text = "A window's last frame, bright where covering it up moves the prediction."
    figure = plots.pictures(pictures, titles, EXAMPLES, heat)
    return Section('Where the network looks', [text], figures=[figure])


def _sensitivity(encoder: Encoder, window: list[Any], camera: int) -> np.ndarray:
    earlier, (frames, readings) = [encoder.encode(*moment) for moment in window[:-1]], window[-1]

    def predict(last: np.ndarray) -> np.ndarray:
        features = encoder.encode([*frames[:camera], last, *frames[camera + 1 :]], readings)
        return encoder.head(np.array([*earlier, features]))['prediction'] / encoder.error_scales

    frame = frames[camera]
    plain, color = predict(frame), np.median(frame, axis=(0, 1))
    is_slow = encoder.card.parameters['trunk'] > MAX_QUICK_PARAMETERS
    cells = min(COVER_CELLS // (1 + is_slow), min(frame.shape[:2]) // MIN_CELL_PX)
    edges = (np.linspace(0, side, cells + 1).astype(int) for side in frame.shape[:2])
    shifts = []
    for rows, columns in itertools.product(*map(itertools.pairwise, edges)):
        covered = frame.copy()
        covered[slice(*rows), slice(*columns)] = color
        shifts.append(np.linalg.norm(predict(covered) - plain))
    return np.reshape(shifts, (cells, cells))


def _worst_section(dataset: Dataset, evaluation: Evaluation) -> Section:
    windows, errors = evaluation.windows, evaluation.errors
    ranked = np.argsort(-np.where(windows.scored, errors, -1))[: windows.scored.sum()]
    rows = ranked[np.sort(np.unique(windows.episode[ranked], return_index=True)[1])][:EXAMPLES]
    strips = [
        np.hstack([np.pad(frames[0], BORDER) for frames, _ in _window_of(dataset, evaluation, row)])
        for row in rows
    ]
    titles = [error_title(evaluation, row) for row in rows]
    text = 'The scored windows with the largest errors, oldest frame first.'
    return Section('The worst episodes', [text], figures=[plots.pictures(strips, titles, 2)])


def _window_of(dataset: Dataset, evaluation: Evaluation, row: int) -> list[Any]:
    return list(moments(evaluation.encoder, dataset, evaluation.windows.after[row]))
