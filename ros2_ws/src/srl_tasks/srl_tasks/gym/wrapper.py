"""Hands an agent the learned state in place of an environment's own observation."""

import os
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, flatdim, flatten

from srl_common.errors import SrlError
from srl_encoder.encoder import Encoder
from srl_tasks.gym.camera import check_gap, picture_of, require_pictures, step_s


class LearnedState(
    gymnasium.ObservationWrapper[np.ndarray, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """Observes the state that `model` finds in the pictures, then a 1, then what is to `keep`.

    Until a window has formed, and whenever there is no estimate, the state and the 1 are zeros.
    `keep` names entries of a Dict observation, such as a robot's odometry.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        model: str | os.PathLike[str] | None = None,
        keep: Sequence[str] = (),
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, model=model, keep=keep)
        gymnasium.ObservationWrapper.__init__(self, env)
        require_pictures(env)
        self.encoder = Encoder.load(model)
        check_gap(self.encoder.card.task.window.gap_s, env)
        entries = getattr(env.observation_space, 'spaces', {})
        if missing := [key for key in keep if key not in entries]:
            raise SrlError(f'the observation has no entry {missing[0]!r} to keep')
        self._kept = {key: entries[key] for key in keep}
        self._steps = 0
        size = self.encoder.card.dimension + 1
        size += sum(map(flatdim, self._kept.values()))
        self.observation_space = Box(-np.inf, np.inf, (size,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self.encoder.reset()
        self._steps = 0
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> np.ndarray:
        estimate = self.encoder.push(picture_of(self.env), self._steps * step_s(self.env))
        self._steps += 1
        state = [*estimate.latent, 1] if estimate else [0] * (self.encoder.card.dimension + 1)
        kept: list[Any] = [flatten(space, observation[key]) for key, space in self._kept.items()]
        return np.concatenate([state, *kept], dtype=np.float32)
