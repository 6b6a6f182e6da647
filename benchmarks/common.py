"""The benchmarks call `srl` as users do, keep their data in runs/ and print tables."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from srl_training.report.page import cell

SRL = [sys.executable, '-P', '-m', 'srl']
RUNS = Path(__file__).parents[1] / 'runs'


def srl(*arguments: object) -> Any:
    """The JSON that a command prints, also when it then fails."""
    command = [*SRL, *map(str, arguments), '--json']
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def launch(*arguments: str) -> None:
    subprocess.run([*SRL, 'launch', *arguments, 'lockstep:=true', 'log_level:=warn'], check=True)


def dataset(scene: object, name: str, throws: int, seed: int) -> Path:
    path = RUNS / 'data' / name
    srl('generate', scene, '-o', path, '--throws', throws, '--seed', seed)
    return path


def table(rows: list[dict[str, Any]]) -> None:
    lines = [list(rows[0]), ['---'] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    print('\n'.join(f'| {" | ".join(line)} |' for line in lines), end='\n\n', flush=True)


def rate(figures: dict[str, Any]) -> str:
    low, high = figures['interval_95']
    return f'{figures["rate"]:.1%} ({100 * low:.1f}–{100 * high:.1f})'
