"""How a model of landing points is known, and what follows from being one."""

from srl_common.task import Task

# The role of a target that starts with the x and y of a landing point.
LANDING = 'landing point'
TIME_TO_TOUCHDOWN = 'time_to_touchdown_s'


def countdown_of(task: Task) -> str | None:
    """The output that says for how long the target's first two numbers will stay the same."""
    is_timed = TIME_TO_TOUCHDOWN in (*task.extra_names, *task.target.names[2:])
    return TIME_TO_TOUCHDOWN if task.target.role == LANDING and is_timed else None
