"""What there is to say about one model: the report of a search, and part of a reproduction's."""

import itertools
from dataclasses import replace

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_encoder.encoder import Encoder
from srl_encoder.model import Estimate
from srl_training.evaluation import Evaluation, evaluate
from srl_training.report import plots
from srl_training.report.page import Section, write_report
from srl_training.results import SearchResult

# Beside the scored windows, a report looks at about this many from all over the flight.
MAX_WINDOWS = 4000
BORDER = [(0, 0), (1, 1), (0, 0)]
EXAMPLES, COVER_CELLS, MAX_QUANTITIES = 4, 16, 12


def write_model_report(dataset: Dataset, result: SearchResult) -> None:
    encoder = Encoder.load(result.model)
    evaluation = evaluate(encoder, dataset, others=MAX_WINDOWS)
    summary = evaluation.summary(result.tolerance)
    sources = '; '.join(source.name for source in dataset.sources)
    errors = {
        'validation': {str(result.settings.preset): evaluation.errors[evaluation.windows.scored]}
    }
    sections = [
        Section(
            'Result',
            [
                f'The smallest state within the tolerance has {result.dimension} numbers. The '
                f'search took {result.seconds:.0f} s on {len(dataset)} episodes of: {sources}.',
                *result.notes,
                'The errors below are those of the validation episodes, which the search decided '
                'on. For an unbiased figure, run srl evaluate on new data.',
            ],
            [{key.replace('_', ' '): value for key, value in summary.items()}],
            [plots.error_distributions(errors, result.tolerance, result.unit)],
        ),
        Section(
            'The error of each number',
            ['Root mean square, in its own unit.'],
            [{'number': label, 'error': error} for label, error in evaluation.rms().items()],
        ),
        probe_section({result.settings.preset: result}),
        *model_sections(encoder, dataset, evaluation),
    ]
    write_report(result.model, 'The smallest state', sections)


def probe_section(results: dict[str, SearchResult]) -> Section:
    rows = [
        {'search': name, 'width': probe.width}
        | probe.errors
        | {'bound': probe.bound, 'passes': probe.passed, 'fits': probe.attempts}
        | {'seconds': probe.seconds}
        for name, result in results.items()
        for probe in result.probes
    ]
    text = (
        'Every probe, in the order it ran. It passes when its bound is within the tolerance. '
        'More than one fit means that a failed one was restarted.'
    )
    return Section('Error against width', [text], rows, [plots.bisection_paths(results)])


def model_sections(
    encoder: Encoder, dataset: Dataset, evaluation: Evaluation, prefix: str = ''
) -> list[Section]:
    sections = [
        *([_flight_section(encoder, evaluation)] if encoder.card.task.target.landing else []),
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


def _flight_section(encoder: Encoder, evaluation: Evaluation) -> Section:
    windows, errors = evaluation.windows, evaluation.errors
    flying = windows.present & windows.trainable
    if not flying.any():
        flying = windows.present
    bins = np.floor(windows.lead_s / windows.lead_s.max() * 9.999)
    groups = [flying & (bins == index) for index in np.unique(bins[flying])]
    by_lead = {
        'lead_s': [float(windows.lead_s[group].mean()) for group in groups],
        'mean': [float(errors[group].mean()) for group in groups],
        'p95': [float(np.percentile(errors[group], 95)) for group in groups],
    }
    text = [
        f'{1 - evaluation.published[flying].mean():.1%} of the windows in flight get no prediction.'
    ]
    if not windows.present.all():
        stray = evaluation.published[~windows.present].mean()
        text[0] += f' {stray:.1%} of those that show no whole flight get one.'
    landings, errors = windows.targets[windows.scored, :2], errors[windows.scored]
    figure = plots.errors_by_lead_and_place(by_lead, landings, errors, encoder.card.task.target)
    return Section('When and where the errors fall', text, figures=[figure], data=by_lead)


def _state_section(dataset: Dataset, evaluation: Evaluation) -> Section:
    windows, task = evaluation.windows, dataset.task
    quantities = {
        f'target {label}': values
        for label, values in zip(task.target.labels, windows.targets.T, strict=True)
    }
    if task.scored_lead_s is not None:
        quantities['time to touchdown (s)'] = windows.lead_s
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
    text = 'The correlation of the state with true quantities, which colour it below.'
    figures = [plots.state_scatter(states, shown)] if shown else []
    return Section('What the state holds', [text], rows, figures)


def _attention_section(encoder: Encoder, dataset: Dataset, evaluation: Evaluation) -> Section:
    scored = np.flatnonzero(evaluation.windows.scored)
    rows = scored[np.linspace(0, len(scored) - 1, EXAMPLES).astype(int)]
    windows = [_frames_of(dataset, evaluation, row) for row in rows]
    titles = [f'episode {evaluation.windows.episode[row]}' for row in rows]
    heat = [_sensitivity(encoder, frames) for frames in windows]
    text = "A window's last frame, bright where covering it up moves the prediction."
    figure = plots.pictures([frames[-1] for frames in windows], titles, EXAMPLES, heat)
    return Section('Where the network looks', [text], figures=[figure])


def _sensitivity(encoder: Encoder, frames: np.ndarray) -> np.ndarray:
    earlier = [encoder.trunk(frame) for frame in frames[:-1]]

    def predict(last: np.ndarray) -> np.ndarray:
        output = encoder.head(np.array([*earlier, encoder.trunk(last)]))
        return Estimate.of(output, encoder.card.task).prediction

    plain, color = predict(frames[-1]), np.median(frames[-1], axis=(0, 1))
    edges = np.linspace(0, len(frames[-1]), COVER_CELLS + 1).astype(int)
    shifts = []
    for rows, columns in itertools.product(itertools.pairwise(edges), repeat=2):
        covered = frames[-1].copy()
        covered[slice(*rows), slice(*columns)] = color
        shifts.append(np.linalg.norm(predict(covered) - plain))
    return np.reshape(shifts, (COVER_CELLS, COVER_CELLS))


def _worst_section(dataset: Dataset, evaluation: Evaluation) -> Section:
    windows, errors = evaluation.windows, evaluation.errors
    unit = evaluation.card.task.target.error_unit
    ranked = np.argsort(-np.where(windows.scored, errors, -1))[: windows.scored.sum()]
    rows = ranked[np.sort(np.unique(windows.episode[ranked], return_index=True)[1])][:EXAMPLES]
    strips = [
        np.hstack([np.pad(frame, BORDER) for frame in _frames_of(dataset, evaluation, row)])
        for row in rows
    ]
    titles = [
        f'episode {windows.episode[row]}: off by {errors[row]:.3g} {unit}'
        + ('' if evaluation.published[row] else ', withheld')
        for row in rows
    ]
    text = 'The scored windows with the largest errors, oldest frame first.'
    return Section('The worst episodes', [text], figures=[plots.pictures(strips, titles, 2)])


def _frames_of(dataset: Dataset, evaluation: Evaluation, row: int) -> np.ndarray:
    return dataset.frames(evaluation.windows.after[row])
