"""The catching task as a Gymnasium environment."""

import os
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from srl_common.planar import Command
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation, Tick
from srl_sim.world import Contact, World

Observation = dict[str, np.ndarray]


class CatchEnv(gymnasium.Env[Observation, np.ndarray]):
    """One throw is an episode. It starts at the release, with the robot at the centre.

    An action is a velocity as a share of the top speed: x and y, or forward and turning for a
    differential base. `odometry` is x, y in half fields, the velocity in top speeds, and for a
    differential base the heading's cosine and sine. A catch earns 1. With `shaped`, each step also
    earns the half fields by which the robot came closer to the true landing point.
    """

    metadata: dict[str, Any] = {'render_modes': ['rgb_array'], 'render_fps': 10}  # noqa: RUF012

    def __init__(
        self,
        scene: str | os.PathLike[str] = 'distractor',
        shaped: bool = True,
        render_mode: str | None = 'rgb_array',
    ) -> None:
        loaded = load_scene(os.fspath(scene))
        camera = loaded.camera.replace(rate_hz=self.metadata['render_fps'], slowest_hz=None)
        self.scene, self.render_mode, self._shaped = (
            loaded.replace(camera=camera),
            render_mode,
            shaped,
        )
        self._world: World | None = World(self.scene)
        self._turns = loaded.robot.drive == 'differential'
        width_px, height_px = loaded.frame_px
        self.action_space = Box(-1, 1, (2,), np.float32)
        self.observation_space: Any = Dict(
            camera=Box(0, 255, (height_px, width_px, 3), np.uint8),
            odometry=Box(-np.inf, np.inf, (6 if self._turns else 4,), np.float32),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        assert self._world, 'the environment is closed'
        self._simulation = Simulation(self._world, int(self.np_random.integers(2**62)), throws=1)
        while not (tick := self._simulation.step()).release:
            pass
        return self._observe(tick)

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        robot, (first, second) = self.scene.robot, np.clip(action, -1, 1).tolist()
        command = Command(complex(first, second) * robot.max_speed)
        if self._turns:
            command = Command(complex(first * robot.max_speed), second * robot.max_turn_rate)
        distance = self._distance()
        tick = self._simulation.step(command)
        observation, info = self._observe(tick)
        reward = info['is_success'] + self._shaped * (distance - self._distance())
        return observation, reward, tick.outcome is not None, False, info

    def render(self) -> Any:
        return self._picture.copy()

    def close(self) -> None:
        if self._world:
            self._world.close()
            self._world = None

    def _observe(self, tick: Tick) -> tuple[Observation, dict[str, Any]]:
        world = self._simulation.world
        base, self._picture = world.base, world.render()
        parts = [base.position / (self.scene.field_size / 2), base.velocity / base.limits.max_speed]
        odometry = np.array(parts + [np.exp(1j * base.yaw)] * self._turns, np.complex64)
        info = {
            'is_success': tick.outcome is Contact.BASKET,
            'landing': self._simulation.flight.landing[:2],
        }
        return {'camera': self.render(), 'odometry': odometry.view(np.float32)}, info

    def _distance(self) -> float:
        landing = complex(*self._simulation.flight.landing[:2])
        return abs(landing - self._simulation.world.base.position) / (self.scene.field_size / 2)
