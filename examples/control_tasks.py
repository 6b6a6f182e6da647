"""Three tasks of DeepMind Control, as learning from pixels usually sets them up.

Importing this registers `cup-catch`, `cartpole-swingup` and `reacher-easy`. Each is seen by its
first camera, and holds an action for 0.08 s. Without a screen, set MUJOCO_GL=osmesa.
"""

import warnings

import gymnasium
from gymnasium.wrappers import FlattenObservation

# Importing dm_control would turn on a warning that it then gives at every step.
with warnings.catch_warnings():
    import shimmy

TASKS = {
    'cup-catch': 'ball_in_cup-catch',
    'cartpole-swingup': 'cartpole-swingup',
    'reacher-easy': 'reacher-easy',
}
STEP_S, SIDE_PX = 0.08, 96


class HeldActions(gymnasium.Wrapper):
    """`repeats` of the task's own steps make one, whose reward is their sum."""

    def __init__(self, env):
        super().__init__(env)
        self.repeats = round(STEP_S / env.unwrapped.dt)
        self.dt = STEP_S

    def step(self, action):
        total = 0.0
        for _ in range(self.repeats):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


def make(task, render_mode=None):
    view = {'width': SIDE_PX, 'height': SIDE_PX, 'camera_id': 0}
    env = gymnasium.make(f'dm_control/{task}-v0', render_mode=render_mode, render_kwargs=view)
    # Shadows and antialiasing take four fifths of a software renderer's time.
    quality = env.unwrapped.physics.model.vis.quality
    quality.shadowsize = quality.offsamples = 0
    return HeldActions(FlattenObservation(env))


gymnasium.register_envs(shimmy)
for name, task in TASKS.items():
    gymnasium.register(name, make, kwargs={'task': task}, disable_env_checker=True)
