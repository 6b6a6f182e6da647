"""All that is particular to a task."""
