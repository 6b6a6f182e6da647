"""Where a recording of simulated throws goes on, after one that was cut short."""

import itertools
import json
import logging
from pathlib import Path

from srl_common.errors import SrlError
from srl_common.files import write_json
from srl_data.sources.bags import Bag, storage_files
from srl_sim.scene import Scene

logger = logging.getLogger(__name__)


def plan_recording(bag: Path, scene: Scene, seed: int) -> tuple[Path, int]:
    """The new folder to record into, and how many throws `bag` holds already.

    Recorders insist on making their folder. So what is being recorded is noted beside the bag,
    and a resumed run records into a subfolder, which srl reads as part of the bag.
    """
    bag = bag.resolve()
    note, recipe = (
        bag.with_name(f'{bag.name}.json'),
        {'scene': scene.model_dump(mode='json'), 'seed': seed},
    )
    noted = json.loads(note.read_bytes()) if note.is_file() else None
    if not bag.exists() and (noted is None or set(noted) == set(recipe)):
        bag.parent.mkdir(parents=True, exist_ok=True)
        write_json(note, recipe)
        return bag, 0
    if noted != recipe:
        raise SrlError(
            f'{bag} or {note.name} already holds other results: record into a new folder'
        )
    done = 0
    if storage_files(bag):
        with Bag(bag) as held:
            done = sum(
                topic.messages for name, topic in held.topics.items() if name.endswith('/touchdown')
            )
    logger.info('%s holds %d throws already.', bag, done)
    parts = (bag / f'resumed_{number}' for number in itertools.count(1))
    return next(part for part in parts if not part.exists()), done
