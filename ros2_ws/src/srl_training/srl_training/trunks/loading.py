"""Finds a trunk by its name, and rebuilds a network that was saved."""

import io
import json
from importlib.metadata import entry_points
from pathlib import Path
from typing import IO, Any

import numpy as np

from srl_common.errors import SrlError
from srl_encoder.model import WEIGHTS, ModelFolder
from srl_training.network.network import Architecture, Network
from srl_training.objectives.problem import Problem
from srl_training.settings import SearchSettings
from srl_training.trunks import format_1
from srl_training.trunks.base import Trunk
from srl_training.trunks.combined import Combined
from srl_training.trunks.keypoints.trunk import Keypoints
from srl_training.trunks.motion.trunk import Motion
from srl_training.trunks.paper import Paper
from srl_training.trunks.pretrained.maps import fetch_weights
from srl_training.trunks.pretrained.trunk import Pretrained
from srl_training.trunks.votes.trunk import Votes

ENTRY_POINTS = 'srl.trunks'
BUILT_IN: dict[str, type[Trunk]] = {
    kind.name: kind for kind in (Keypoints, Motion, Votes, Pretrained, Combined, Paper)
}


def trunk_named(name: str) -> Trunk:
    """A built-in one, or one that an installed package declares."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    declared = entry_points(group=ENTRY_POINTS)
    if name not in declared.names:
        names = ', '.join([*BUILT_IN, *sorted(declared.names)])
        raise SrlError(f'there is no trunk {name}: name one of {names}, or pass an srl.Trunk')
    kind = declared[name].load()
    if not (isinstance(kind, type) and issubclass(kind, Trunk)) or kind.name != name:
        raise SrlError(f'{declared[name].value} must be a subclass of srl.Trunk named {name!r}')
    return kind()


def candidate_trunks(problem: Problem, given: Trunk | None) -> tuple[Trunk, ...]:
    """The one that is given or named, or that of the model to fine-tune, or else the usual ones."""
    settings, start = problem.settings, problem.start
    name = 'paper' if settings.preset == 'paper' else settings.trunk
    name = name or (start.card.trunk['name'] if start else None)
    trunks = [given] if given else map(trunk_named, [name] if name else _usual_names(problem))
    if given and given.competes:
        trunks = [given, *map(trunk_named, _usual_names(problem))]
    settled = tuple(_with_settings(trunk, settings).settled_for(problem) for trunk in trunks)
    if len(settled) == 1:
        _check_alone(problem, settled[0])
    if start:
        _check_start(problem, start, settled[0])
        starting_network(problem, settled[0])
    return settled


def _usual_names(problem: Problem) -> list[str]:
    """The cheapest first."""
    if problem.is_points:
        return [Votes.name]
    follows_motion = problem.task.always_moves and Motion.suits(problem.window)
    kinds: list[type[Trunk]] = [Keypoints, *[Motion] * follows_motion, Pretrained, Votes, Combined]
    return [kind.name for kind in kinds if _can_augment(problem, kind)]


def _can_augment(problem: Problem, trunk: Trunk | type[Trunk]) -> bool:
    """Made-up windows are put together from the features of single frames."""
    return trunk.by_frame or not (trunk.sees_window and problem.task.augmentations)


def _check_alone(problem: Problem, trunk: Trunk) -> None:
    """With no other trunk to go on with, these are errors before anything is written."""
    if not _can_augment(problem, trunk):
        raise SrlError(
            f'the {trunk.name} trunk cannot learn which motions have no target, as this task '
            'asks: use the keypoints, the motion or the pretrained trunk'
        )
    if problem.is_points and isinstance(trunk, Motion | Pretrained | Combined):
        raise SrlError(f'the {trunk.name} trunk does not find points: use the votes trunk')
    if not isinstance(trunk, Votes) and np.isnan(problem.train.targets).any():
        raise SrlError(f'the {trunk.name} trunk cannot learn from unseen points: use votes')
    if isinstance(pretrained := getattr(trunk, 'pretrained', trunk), Pretrained):
        fetch_weights(pretrained.weights)


def _with_settings(trunk: Trunk, settings: SearchSettings) -> Trunk:
    if isinstance(trunk, Combined):
        return trunk.replace(pretrained=_with_settings(trunk.pretrained, settings))
    if settings.weights and isinstance(trunk, Paper | Pretrained):
        trunk = trunk.replace(weights=settings.weights)
    return trunk.replace(frozen=True) if settings.freeze_trunk else trunk


def starting_network(problem: Problem, trunk: Trunk) -> Network | None:
    """The model to fine-tune, rebuilt for this dataset's frames."""
    if problem.start is None:
        return None
    file, scales = io.BytesIO(problem.start.read(WEIGHTS)), problem.start.card.error_scales
    try:
        return load_network(file, trunk, scales, window=problem.window, extras=problem.task.extras)
    except (KeyError, ValueError):
        raise SrlError(
            f'the weights of {problem.settings.start_from} do not fit the {trunk.name} trunk on '
            'these frames: start from another model, or from none'
        ) from None


def load_network(
    file: Path | IO[bytes], trunk: Trunk, error_scales: tuple[float, ...] = (), **changes: Any
) -> Network:
    """No code comes from the file, so `trunk` must be of the kind that it names."""
    with np.load(file, allow_pickle=False) as saved:
        shape = json.loads(saved['architecture'].item())
        is_format_1 = 'preset' in shape
        shape = format_1.upgrade_architecture(shape) if is_format_1 else shape
        architecture = Architecture.model_validate(shape | changes)
        trunk = trunk.restored(architecture.trunk)
        architecture = architecture.replace(trunk=trunk.describe())
        network = Network(architecture, trunk.layers(architecture.window))
        network.restore(
            format_1.name_weights(saved, network, error_scales) if is_format_1 else saved
        )
    return network


def _check_start(problem: Problem, start: ModelFolder, trunk: Trunk) -> None:
    theirs, ours = start.card.task, problem.task
    differences = theirs.differences(ours, 'frames', 'names', 'extras', 'sensors')
    sides = [[min(c.shape[:2]) for c in task.window.cameras] for task in (theirs, ours)]
    if sides[0] != sides[1]:
        differences = f'the shorter sides of its frames are {sides[0]} against {sides[1]}'
    if start.card.trunk['name'] != trunk.name:
        differences = f'its trunk is {start.card.trunk["name"]}'
    if differences:
        raise SrlError(
            f'{problem.settings.start_from} does not suit this search ({differences}): '
            'start from another model, or from none'
        )
