"""The whole job, as `srl demo` runs it."""

import json
import logging
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from srl import api
from srl.launches import CatchSim
from srl.pip_launch import require_ros, run_launch
from srl_common.files import claim_folder
from srl_sim.scene import load_scene
from srl_tasks.catching.film import film_bag
from srl_tasks.catching.generate import generate

CATCH_THROWS, FILMED_THROWS = 10, 5
# The paper's 3 u on a field of 20.
TOLERANCE_SHARE = 0.15

logger = logging.getLogger(__name__)


def run_demo(out: Path, scene_name: str, throws: int, seed: int, overwrite: bool) -> dict[str, Any]:
    require_ros()
    scene = load_scene(scene_name)
    data, model, video, table = out / 'data', out / 'model', out / 'catch.mp4', out / 'probes.txt'
    recipe = {'scene': scene.model_dump(), 'throws': throws, 'seed': seed}
    claim_folder(out, recipe, overwrite)

    logger.info('1/3 Rendering %d throws', throws)
    generate(scene, data, throws, seed, overwrite=overwrite)

    logger.info('2/3 Searching for the smallest state')
    result = api.search(data, TOLERANCE_SHARE * scene.field_size, model, overwrite, seed=seed)
    table.write_text(result.table() + '\n', encoding='utf-8')
    logger.info('%s', result.table())

    logger.info('3/3 Catching over ROS 2')
    with tempfile.TemporaryDirectory() as scratch:
        bag, count = Path(scratch, 'bag'), Path(scratch, 'count.json')
        launch = CatchSim(
            scene=scene_name,
            model=str(model),
            seed=seed,
            throws=CATCH_THROWS,
            record=str(bag),
            result_file=str(count),
        )
        run_launch(launch, subprocess.DEVNULL)
        film_bag(scene, seed, FILMED_THROWS, bag, video)
        return json.loads(count.read_bytes()) | {
            'dimension': result.dimension,
            'video': str(video),
            'report': str(model / 'report.html'),
        }
