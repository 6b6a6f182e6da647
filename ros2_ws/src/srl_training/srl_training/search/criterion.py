"""The one rule: whether a width passes on validation, and what the test part then proves."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from srl_training.objectives.labels import MAX_AXES_LABELS, NEGLIGIBLE_SHARE
from srl_training.objectives.metrics import r_squared
from srl_training.objectives.scores import Scores
from srl_training.settings import Statistic

Verdict = Literal['good', 'weak', 'unproven']
Failure = Literal['nothing learned', 'no width passes', 'training failed']

# With no tolerance, a width may explain this much less of any one number than the widest does.
MAX_LOSS_OF_A_NUMBER = 0.05
# The same for a quantity that the numbers are exact mixes of, which may be tiny beside the others.
MAX_LOSS_OF_A_QUANTITY = 0.25
USUAL_SHARE = 0.99
# The R² from which a number counts as learned, and under which nothing of it is.
LEARNED_R2, UNLEARNED_R2 = 0.5, 0.1
# A direction of the target that holds this share of its variance counts like a number of it.
MAIN_DIRECTION_SHARE = 0.02
# A number is at rest where it has under this share of its variance in training.
AT_REST_SHARE = 0.1
MIN_TEST_EPISODES = 5
# A width may miss points by this many times as much as the widest does.
MAX_POINT_ERROR_RATIO = 1.05
# The fewest independent episodes from which each statistic has a 95% upper bound.
MIN_BOUND_EPISODES = {'mean': 20, 'p95': 59, 'max': math.inf}
# Of the future, a width may miss this much more than the widest: a share of the future's variance,
# and a share of what the widest misses. Each width is fitted anew, so they differ more by chance.
MAX_LOSS_OF_FUTURE, MAX_SHARE_OF_MISSES = 0.009, 0.25
# The same for each number that has this share of the largest one's variance, as of a small thing.
MAX_LOSS_OF_A_FEATURE, MIN_FEATURE_SHARE = 0.5, 0.02
# Nor may its worst few windows be far worse, as where a state has a seam or a pinch: in squared
# error, by more than this share of the variance beyond so many times the widest's.
WORST_SHARE, MAX_LOSS_OF_WORST, MAX_WORST_FACTOR = 0.03, 0.03, 4
# One number fewer than a system has variables multiplies the squared error by this at least.
MIN_STEP = 2
# If less of the future is predicted, a whole variable may hide in the rest.
FORESEEN_R2 = 0.9
# If the actions alone predict more of the future, they may stand in for a variable.
MAX_R2_OF_ACTIONS = 0.5
# An estimate of the count of variables is clear this near a whole number, and contradicts a width
# that it exceeds by this much.
CLEAR_COUNT, MAX_EXCESS_COUNT = 0.4, 0.75
# A state that takes up all but this much of its dimensions has no number to spare.
FILLED_COUNT = 0.3


@dataclass(frozen=True)
class Rule:
    """With `of_future`, the target is no label but what follows a window."""

    tolerance: float | None = None
    statistic: Statistic = 'p95'
    of_future: bool = False


class Figure(NamedTuple):
    """A statistic of the errors, between its one-sided 95% bounds. `high` may be infinite."""

    low: float
    value: float
    high: float


class Judgement(NamedTuple):
    """`settled` is a pass that more training could not make any surer."""

    learned: bool
    passed: bool
    settled: bool
    figure: Figure


class Conclusion(NamedTuple):
    """`unlearned` lists numbers of the target by their index."""

    outcome: Verdict | Failure
    reason: str = ''
    unlearned: tuple[int, ...] = ()


def judge(rule: Rule, fit: Scores, widest: Scores | None, holds_target: bool = False) -> Judgement:
    """On validation. `widest` is None for the first fit; a state that `holds_target` is as wide."""
    figure, learned = measure(rule.statistic, fit), _beats_constant(fit)
    if rule.tolerance is None:
        as_good = _foresees_as_much if rule.of_future else _explains_as_much
        settled = widest is not None and as_good(fit, widest)
        passed = settled or holds_target or widest is None
    else:
        # The bound decides, unless there are too few episodes for any width's to pass.
        provable = widest is not None and measure(rule.statistic, widest).high <= rule.tolerance
        passed = (figure.high if provable else figure.value) <= rule.tolerance
        settled = passed and not rule.tolerance < figure.high < math.inf
    return Judgement(learned, learned and passed, learned and settled, figure)


def conclude(rule: Rule, test: Scores, validation: Scores) -> Conclusion:
    """The verdict on a width that passed, from windows that nothing was decided on."""
    labels, counted = test.labels, test.labels.variance > 0
    misses, targets = test.misses, (test.targets - labels.centre) / labels.scales
    r2, resting = _explained(misses, targets, labels.variance)
    figure = measure(rule.statistic, test)
    if not (r2 > UNLEARNED_R2)[counted].any() and not resting[counted].any():
        return Conclusion('nothing learned')
    if rule.tolerance is not None and figure.low > rule.tolerance:
        return Conclusion('no width passes')
    if rule.of_future and not _is_at_rest(test):
        if (foreseen := _pooled_r2(test)) <= UNLEARNED_R2:
            return Conclusion('nothing learned')
        if foreseen < FORESEEN_R2:
            return Conclusion(
                'weak',
                f'only {foreseen:.0%} of the future is predicted, so the dimension is only that '
                'of this part: record more, or at a higher rate',
            )
        # The numbers of a future are features, and the faint ones mean nothing on their own.
        counted = np.zeros_like(counted)

    if test.episodes < MIN_TEST_EPISODES:
        return Conclusion(
            'unproven',
            f'the test part is worth {test.episodes} independent episodes, and a verdict needs '
            f'{MIN_TEST_EPISODES}: record more episodes, or for longer',
        )
    if _is_at_rest(test) or _is_at_rest(validation):
        return Conclusion('unproven', 'the target hardly moves in a held-out part: record more')
    unlearned = counted & (r2 < LEARNED_R2)
    if (unlearned & ~resting).any():
        reason = 'some numbers are not learned, so the dimension is only that of the rest'
        return Conclusion('weak', reason, tuple(np.flatnonzero(unlearned & ~resting).tolist()))
    main = labels.shares >= MAIN_DIRECTION_SHARE
    main[: labels.exact_rank] = True
    main &= not rule.of_future
    axes, variances = labels.axes[:, main], labels.shares[main] * labels.variance.sum()
    along, still = _explained(misses @ axes, targets @ axes, variances)
    if (share := labels.shares[main][(along < LEARNED_R2) & ~still].sum()) > 0:
        return Conclusion(
            'weak',
            f'a mix of the numbers that holds {share:.1%} of their variance is not learned, so '
            'the dimension is only that of the rest',
        )
    if unlearned.any():
        reason = 'some numbers hardly move in the test part: record more of their motion'
        return Conclusion('unproven', reason, tuple(np.flatnonzero(unlearned).tolist()))
    if rule.tolerance is not None and figure.high > rule.tolerance:
        return Conclusion('unproven', _unbounded(rule, figure, test.episodes))
    return Conclusion('good')


def weigh_actions(stateless: Scores, widest: Scores) -> Conclusion | None:
    """Any doubt that is raised by how well the actions alone predict the future."""
    if _foresees_as_much(stateless, widest):
        return Conclusion(
            'nothing learned',
            'the actions alone predict the future as well as any state does: record actions that '
            'vary at random, or leave them out',
        )
    if (share := _pooled_r2(stateless)) > MAX_R2_OF_ACTIONS:
        return Conclusion(
            'weak',
            f'the actions alone predict {share:.0%} of the future, so the state may lack what '
            'they give away: record actions that vary at random, or leave them out',
        )
    return None


def weigh_step(narrower: Scores, found: Scores) -> Conclusion:
    """Where error falls smoothly with width, the dimension says more of the bar than the system."""
    if (narrower.errors**2).mean() >= MIN_STEP * (found.errors**2).mean():
        return Conclusion('good')
    return Conclusion('weak', 'one number fewer predicts nearly as well, so no width stands out')


def count_variables(
    width: int, most: int, own: float, filled: float, widest: float | None
) -> tuple[int, Conclusion | None]:
    """A state's variables, and any doubt. No search could have found a width over `most`.

    `own` and `widest` are the intrinsic dimensions of what this and the widest state predict.
    `filled` is how many of its own dimensions the state takes up.
    """
    if math.isnan(own):
        return width, Conclusion('unproven', 'too few episodes to count variables: record more')
    count = max(round(min(own, width)), 1)
    # Among many variables, the faint ones hardly show in the predictions.
    if is_undercounted := count < width < filled + FILLED_COUNT:
        count = width
    if width >= most:
        return count, Conclusion('weak', f'the search can tell no more than {most} numbers apart')
    if widest is not None and widest > width + MAX_EXCESS_COUNT:
        reason = f'a wider state finds about {widest:.1f} variables, so a faint one may be missing'
        return count, Conclusion('weak', reason)
    # An angle takes two numbers, and nothing usual takes more.
    is_between = count < width and abs(own - count) > CLEAR_COUNT
    if width > 2 * count or is_between or is_undercounted:
        reason = f'{width} numbers hold about {own:.1f} variables, which is unclear: record more'
        return count, Conclusion('unproven', reason)
    return count, None


def measure(statistic: Statistic, scores: Scores) -> Figure:
    """Each episode counts once toward the bounds, however many windows it has."""
    errors, count = scores.errors, scores.episodes
    if statistic == 'max':
        return Figure(float(errors.max()), float(errors.max()), math.inf)
    if statistic == 'mean':
        value = float(errors.mean())
        if count < MIN_BOUND_EPISODES['mean']:
            return Figure(0.0, value, math.inf)
        # Errors are skewed, so Student's t must be taken this far out to hold 95 times in 100.
        spread = scores.by_episode(errors).std(ddof=1) / math.sqrt(count)
        margin = float(stats.t.ppf(0.998, count - 1) * spread)
        return Figure(value - margin, value, value + margin)

    # Order statistics bound a percentile whatever the distribution: by the binomial law, this few
    # episodes or this many lie over the true one only once in twenty times.
    few, many = stats.binom.ppf([0.05, 0.95], count, 0.05) + np.array([-1, 1])

    def exceeded_by(episodes: float) -> float:
        return float(np.quantile(errors, max(1 - episodes / count, 0), method='inverted_cdf'))

    high = exceeded_by(few + 0.5) if few >= 0 else math.inf
    low = exceeded_by(many - 0.5) if many <= count else 0.0
    return Figure(low, float(np.percentile(errors, 95)), high)


def _beats_constant(fit: Scores) -> bool:
    """By 5% or more and, given episodes enough to tell, by more than chance."""
    if fit.errors.mean() > 0.95 * fit.constant_errors.mean():
        return False
    gains = fit.by_episode(fit.constant_errors - fit.errors)
    if fit.episodes < 10:
        return True
    return bool(gains.mean() > stats.t.ppf(0.99, len(gains) - 1) * stats.sem(gains))


def _explains_as_much(fit: Scores, widest: Scores) -> bool:
    """The loss is a share of the target's variance, so the bar is the same for any fit."""
    labels, counted = fit.labels, fit.labels.variance > 0
    if fit.seen is not None and fit.errors.mean() > MAX_POINT_ERROR_RATIO * widest.errors.mean():
        return False
    # While a fit is still training, it may be judged on the first windows alone.
    ours, theirs = fit.misses * counted, widest.misses[: len(fit.misses)] * counted
    if (_losses(ours, theirs) > MAX_LOSS_OF_A_NUMBER * labels.variance).any():
        return False
    (ours, theirs), variance = _usual(ours, theirs), labels.variance.sum()
    exact, shares = labels.axes[:, : labels.exact_rank], labels.shares[: labels.exact_rank]
    if (_losses(ours @ exact, theirs @ exact) > MAX_LOSS_OF_A_QUANTITY * shares * variance).any():
        return False
    difference = (ours - theirs)[:: len(ours) // MAX_AXES_LABELS + 1]
    axes = np.linalg.svd(difference, full_matrices=False)[2].T
    return bool(_losses(ours @ axes, theirs @ axes).sum() <= NEGLIGIBLE_SHARE * variance)


def _foresees_as_much(fit: Scores, widest: Scores) -> bool:
    variance = fit.labels.variance
    worst, usual_worst = (np.quantile(each.errors**2, 1 - WORST_SHARE) for each in (fit, widest))
    if worst > MAX_LOSS_OF_WORST * variance.sum() + MAX_WORST_FACTOR * usual_worst:
        return False
    ours, theirs = ((misses**2).mean(axis=0) for misses in _usual(fit.misses, widest.misses))
    plain = variance > MIN_FEATURE_SHARE * variance.max()
    if (ours - theirs > MAX_LOSS_OF_A_FEATURE * variance)[plain].any():
        return False
    allowed = MAX_LOSS_OF_FUTURE * variance.sum() + MAX_SHARE_OF_MISSES * theirs.sum()
    return bool((ours - theirs).sum() <= allowed)


def _usual(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few wild misses, as where a state has a seam, would outweigh all other windows."""
    usual = np.argsort((ours**2 - theirs**2).sum(axis=1))[: math.ceil(USUAL_SHARE * len(ours))]
    return ours[usual], theirs[usual]


def _pooled_r2(scores: Scores) -> float:
    return r_squared(scores.predictions, scores.targets) or 0.0


def _losses(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """In squared misses, by column. Where `theirs` are hardly smaller, they lead by chance."""
    ours, theirs = (ours**2).mean(axis=0), (theirs**2).mean(axis=0)
    return np.where(theirs < (1 - UNLEARNED_R2) * ours, ours - theirs, 0)


def _explained(
    misses: np.ndarray, targets: np.ndarray, usual_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's R², and whether it is at rest and near its prediction, which proves nothing."""
    squared, variance = (misses**2).mean(axis=0), targets.var(axis=0)
    resting = (variance < AT_REST_SHARE * usual_variance) & (squared < usual_variance / 4)
    return 1 - squared / np.maximum(variance, 1e-200), resting


def _is_at_rest(scores: Scores) -> bool:
    variance = (scores.targets / scores.labels.scales).var(axis=0).sum()
    return bool(variance < AT_REST_SHARE * scores.labels.variance.sum())


def _unbounded(rule: Rule, figure: Figure, episodes: int) -> str:
    seen = f'the {rule.statistic} error of the test part is {figure.value:.3g}'
    if rule.statistic == 'max':
        return f'{seen}, but no number of episodes bounds a maximum: use --statistic p95'
    if math.isinf(figure.high):
        needed = MIN_BOUND_EPISODES[rule.statistic]
        return f'{seen}, but a bound on it needs {needed} independent episodes, not {episodes}'
    return f'{seen}, but may truly be {figure.high:.3g}: add episodes, or relax --tolerance'
