"""Keeps users' text from becoming a formula when a CSV is opened."""

from typing import Any


def as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(('=', '+', '-', '@'))
    return f"'{cell}" if risky else cell
