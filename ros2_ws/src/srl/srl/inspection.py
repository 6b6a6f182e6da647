"""What a recording, dataset, model or scene holds. Each kind imports only what it needs."""

from pathlib import Path
from typing import Any


def describe(path: Path) -> dict[str, Any]:
    from srl_data.dataset.store import MANIFEST
    from srl_encoder.model import CARD, ModelFolder

    if (path / CARD).is_file() or (str(path) == 'default' and not path.exists()):
        model = ModelFolder(path)
        model.verify()
        return {'kind': 'model'} | model.card.model_dump(
            mode='json', exclude={'sha256', 'usual_pictures', 'keypoint_columns'}
        )
    if (path / MANIFEST).is_file():
        from srl_data.dataset.dataset import Dataset

        return Dataset(path).summary()
    if not path.exists():
        from srl_sim.scene import scene_file

        if text := scene_file(str(path)):
            return {'kind': 'scene', 'scene_file': text}
    from srl_data.sources.description import describe_source

    return describe_source(path)
