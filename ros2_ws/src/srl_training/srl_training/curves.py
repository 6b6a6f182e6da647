"""The validation error during training: shown as it goes, and kept for the report."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from srl_common.config import Config

# Each stage is checked at its start and so many times after, on so many validation windows.
CHECKS, WATCHED_WINDOWS = 5, 120
# With no terminal to draw a bar on, a long stage logs its error at most this often.
LOG_PERIOD_S = 10.0

logger = logging.getLogger(__name__)


class Curve(Config):
    """One stage of training: the mean validation error after each count of `steps`."""

    trunk: str
    stage: str
    steps: tuple[int, ...]
    errors: tuple[float | None, ...]


class Watch(NamedTuple):
    """`error` gives the mean validation error of the network as it stands, and changes nothing."""

    trunk: str
    error: Callable[[], float]


_recorded: ContextVar[list[Curve] | None] = ContextVar('curves', default=None)


@contextmanager
def recording() -> Iterator[list[Curve]]:
    """A list that gets the curve of each stage that ends in this block."""
    curves: list[Curve] = []
    token = _recorded.set(curves)
    try:
        yield curves
    finally:
        _recorded.reset(token)


def record(trunk: str, stage: str, errors: dict[int, float]) -> None:
    """End a stage. `errors` are by the count of steps."""
    (steps, last), first = next(reversed(errors.items())), next(iter(errors.values()))
    text = '%s (%s): validation error from %.3g to %.3g in %d steps.'
    logger.info(text, stage, trunk, first, last, steps)
    if (curves := _recorded.get()) is not None:
        finite = tuple(error if np.isfinite(error) else None for error in errors.values())
        curves.append(Curve(trunk=trunk, stage=stage, steps=tuple(errors), errors=finite))


def watched[Item](
    items: Collection[Item], stage: str, watch: Watch | None, steps_each: int = 1
) -> Iterator[Item]:
    """The `items` of a training loop, under a progress bar that shows the validation error."""
    due = set(np.linspace(0, len(items), CHECKS + 1).round().astype(int).tolist())
    errors: dict[int, float] = {}
    logged_s = time.monotonic()
    with tqdm(desc=stage, total=len(items) * steps_each, disable=None, leave=False) as bar:
        for done, item in enumerate(items):
            if watch and done in due:
                errors[done * steps_each] = error = watch.error()
                bar.set_postfix_str(bar_text := f'validation error {error:.3g}')
                if bar.disable and done and time.monotonic() - logged_s > LOG_PERIOD_S:
                    logger.info('%s, %d%%: %s', stage, 100 * done / len(items), bar_text)
                    logged_s = time.monotonic()
            yield item
            bar.update(steps_each)
    if watch:
        record(watch.trunk, stage, errors | {len(items) * steps_each: watch.error()})
