"""The benchmarks call `srl` as users do, keep their data in runs/ and print tables."""

import atexit
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.files import write_json
from srl_data.sources.bags import Bag
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation
from srl_sim.world import World
from srl_training.report.page import cell

SRL = [sys.executable, '-P', '-m', 'srl']
ROOT = Path(__file__).parents[1]
RUNS = ROOT / 'runs'
# No model or setting was tuned on the throws of this seed.
SEED = 4242


def srl(*arguments: object) -> Any:
    """The JSON that a command prints, also when it then fails."""
    command = [*SRL, *map(str, arguments), '--json']
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def timed(*arguments: object) -> tuple[float, float]:
    return measured(*SRL, *arguments)


def measured(*command: object) -> tuple[float, float]:
    """The seconds that a command takes from start to exit, and its peak memory in MB."""
    measure = [sys.executable, Path(__file__).with_name('measure.py')]
    seconds, megabytes = subprocess.check_output([*measure, *map(str, command)]).split()
    return float(seconds), round(float(megabytes))


def scratch() -> Path:
    """A new folder, which is removed when the benchmark ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix='srl-bench-'))
    return Path(folder)


def run_parts(prefix: str = '', **parts: Callable[[], list[dict[str, Any]]]) -> None:
    """Those that the command line names, or all. Each gives the table `prefix` + its name."""
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(f'choose from: {", ".join(parts)}')
    for name in sys.argv[1:] or parts:
        table(parts[name](), prefix + name)


def launch(*arguments: str) -> None:
    subprocess.run([*SRL, 'launch', *arguments, 'lockstep:=true', 'log_level:=warn'], check=True)


def node_against_predict(model: Path, source: Path, live: Path) -> str:
    """`live` is a bag of what the encoder node published for the frames of `source`."""
    srl('predict', model, source, '-o', csv := live.with_suffix('.csv'))
    rows = np.genfromtxt(csv, delimiter=',', skip_header=1)[:, 1:]
    with Bag(live) as recorded:
        pairs = zip(recorded.messages(['/latent']), recorded.messages(['/prediction']), strict=True)
        published = [[*state.position, *each.position] for (*_, state), (*_, each) in pairs]
    difference = np.abs(rows[np.isfinite(rows[:, 0])] - published).max()
    return f'predict and the node differ by at most {difference:.1e} on {len(published)} frames.'


def dataset(scene: object, name: str, throws: int, seed: int, *options: object) -> Path:
    path = RUNS / 'data' / name
    srl('generate', scene, '-o', path, '--throws', throws, '--seed', seed, *options)
    return path


def flight_frames(rate_hz: float, throws: int) -> list[Any]:
    """What the camera sees of `distractor` from each release to its touchdown."""
    scene, frames = load_scene('distractor'), []
    with World(scene.replace(camera=scene.camera.replace(rate_hz=rate_hz))) as world:
        simulation = Simulation(world, SEED, throws, wander=True)
        while not simulation.finished:
            age_s = simulation.step().time_s - simulation.release_s
            if 0 <= age_s <= simulation.flight.duration_s:
                frames.append(world.render())
    return frames


def table(rows: list[dict[str, Any]], name: str | None = None) -> None:
    """Print `rows`. With a `name`, they also replace the table under that mark in the docs."""
    lines = [list(rows[0]), ['---'] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    text = ''.join(f'| {" | ".join(line)} |\n' for line in lines)
    print(text, flush=True)
    for page in (ROOT / 'docs').glob('*.md') if name else ():
        old = re.compile(rf'(<!-- table: {name} -->\n)(\|.*\n)*')
        new, count = old.subn(lambda found: found[1] + text, page.read_text(encoding='utf-8'))
        if count:
            page.write_text(new, encoding='utf-8')


def kept(folder: Path, name: str, measure: Callable[[], Any]) -> Any:
    """What `measure` gives, stored as JSON so that a benchmark resumes."""
    if not (path := folder / f'{name}.json').exists():
        write_json(path, measure())
    return json.loads(path.read_bytes())


def rate(figures: dict[str, Any]) -> str:
    low, high = figures['interval_95']
    return f'{figures["rate"]:.1%} ({100 * low:.1f}–{100 * high:.1f})'
