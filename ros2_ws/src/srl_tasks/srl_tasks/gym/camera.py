"""An environment as a camera: what recording and the observation wrapper must agree on."""

from typing import Any

import gymnasium
import numpy as np

from srl_common.errors import SrlError
from srl_encoder.frames import check_frame

DEFAULT_RATE_HZ = 30


def step_s(env: gymnasium.Env[Any, Any]) -> float:
    """The time from step to step. Few environments state one, so this goes by their frame rate."""
    # For DeepMind Control, Shimmy gives the step in milliseconds as the rate.
    if env.has_wrapper_attr('control_timestep'):
        return float(env.get_wrapper_attr('dt'))
    return 1 / (env.metadata.get('render_fps') or DEFAULT_RATE_HZ)


def require_pictures(env: gymnasium.Env[Any, Any]) -> None:
    if env.render_mode != 'rgb_array' or 'rgb_array' not in env.metadata.get('render_modes', ()):
        raise SrlError(
            f"{_name(env)} gives no pictures: it must be made with render_mode='rgb_array'"
        )


def picture_of(env: gymnasium.Env[Any, Any]) -> np.ndarray:
    picture: Any = env.render()
    if picture is None:
        raise SrlError(f'{_name(env)} gives no pictures: its render() returns None')
    check_frame(rgb := np.asarray(picture))
    return rgb


def _name(env: gymnasium.Env[Any, Any]) -> str:
    return env.spec.id if env.spec else type(env.unwrapped).__name__


def check_gap(gap_s: float, env: gymnasium.Env[Any, Any]) -> None:
    steps = gap_s / step_s(env)
    if round(steps) < 1 or abs(steps - round(steps)) > 1e-3:
        raise SrlError(
            f'the gap of {gap_s:g} s is {steps:.3g} steps of this environment: '
            f'it must be a multiple of {step_s(env):.6g} s'
        )
