"""The Gymnasium extra. Importing this registers the environment `srl/Catch-v0`."""

from srl_tasks.gym.wrapper import LearnedState

__all__ = ['LearnedState']
