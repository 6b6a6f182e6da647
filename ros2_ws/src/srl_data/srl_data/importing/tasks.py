"""The task of an import whose labels, if it has any, are named numbers."""

import logging
import re
from collections.abc import Mapping

from srl_common.errors import SrlError
from srl_common.task import FUTURE, POINTS, Target, Task, Window, ahead
from srl_data.importing.settings import ImportSettings

logger = logging.getLogger(__name__)


def role_of(target_names: list[str], settings: ImportSettings) -> str:
    if not target_names and (given := settings.given(['points', 'unit', 'units', 'frame_id'])):
        raise SrlError(f'there are no labels for {given}: name them with --values or --target')
    return POINTS if settings.points else '' if target_names else FUTURE


def make_task(
    window: Window,
    role: str,
    names: Mapping[str, list[str]],
    units: tuple[str, ...],
    settings: ImportSettings,
) -> Task:
    """`names` are by kind of number. The target is its numbers at each horizon."""
    targets, rewards = names['target'], names.get('reward', [])
    if len(rewards) > 1:
        raise SrlError(f'the reward is one number: give --reward one of {", ".join(rewards[:9])}')
    unit, units = ('px', ()) if role == POINTS else (settings.unit or '', units)
    if units and len(units) != len(targets):
        raise SrlError(f'--units needs one for each of: {", ".join(targets)}')
    if settings.horizons_s:
        targets = [ahead(name, ahead_s) for ahead_s in settings.horizons_s for name in targets]
        units *= len(settings.horizons_s)
    described = {'role': role, 'unit': unit, 'frame_id': settings.frame_id or ''}
    numbers = {'names': targets, 'units': units, 'horizon_s': max(settings.horizons_s, default=0)}
    task = {
        'window': window,
        'target': Target.parse(numbers | described, 'the target'),
        'action_names': names.get('action', []),
        'has_rewards': bool(rewards),
        'gap_is_given': bool(settings.given(['gap_s'])) or not role,
    }
    return Task.parse(task, 'the actions')


def in_pairs(names: list[str]) -> list[str]:
    """Each x followed by its y, where the names tell them, and otherwise as they come."""
    by_words = {tuple(re.findall(r'[^\W\d_]+|\d+', name.lower())): name for name in names}
    paired = []
    for words, name in by_words.items():
        # Tracker's x and y are in the scene, and only these are in the picture.
        x, y = ('pixelx', 'pixely') if any('pixelx' in each for each in by_words) else 'xy'
        for place in [place for place, word in enumerate(words) if word == x][-1:]:
            if other := by_words.get((*words[:place], y, *words[place + 1 :])):
                paired += [name, other]
    if not paired and len(names) % 2:
        raise SrlError(
            f'--points needs an x and a y for each point: choose them with --target, in that '
            f'order, from {", ".join(names[:9])}'
        )
    if paired and (others := [name for name in names if name not in paired]):
        logger.warning('Leaving out what is no x or y of a point: %s.', ', '.join(others[:9]))
    return paired or names


def refuse_copying(targets: list[str], sensors: list[str], settings: ImportSettings) -> None:
    """Raise if a sensor's number is also one of the target's, at the same time."""
    shared = sorted(set(targets) & set(sensors))
    if shared and 0 in (settings.horizons_s or (0,)):
        raise SrlError(
            f'{shared[0]} is both a sensor and the target, so a model would only copy it: '
            'leave it out of --sensor, or predict it ahead with --horizons-s above 0'
        )
