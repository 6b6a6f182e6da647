"""Gymnasium: datasets from its environments, the learned state as an observation, and catching."""

import gymnasium

gymnasium.register('srl/Catch-v0', entry_point='srl_tasks.gym.catch:CatchEnv')
