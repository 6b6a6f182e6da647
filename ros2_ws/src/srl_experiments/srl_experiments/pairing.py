"""Fits a model and a controller to a scene."""

from srl_catcher.controller import Limits
from srl_common.errors import SrlError
from srl_encoder.model import ModelFolder
from srl_sim.scene import FIELD_FRAME, Scene


def limits_for(scene: Scene) -> Limits:
    return Limits(
        max_speed=scene.robot.max_speed,
        max_acceleration=scene.robot.max_acceleration,
        fence=0.6 * scene.field_size,
    )


def check_model(model: str, scene: Scene) -> None:
    """Refuse a damaged model, and one whose predictions would mean nothing in this scene."""
    folder = ModelFolder(model)
    folder.verify()
    target = folder.card.task.target
    if not target.landing:
        raise SrlError(f'{model} predicts {", ".join(target.names)}: use a landing point model')
    if (target.unit, target.frame_id) != (scene.unit, FIELD_FRAME):
        raise SrlError(
            f'{model} predicts in {target.unit!r} of frame {target.frame_id!r}, and the scene is '
            f'in {scene.unit!r} of {FIELD_FRAME!r}: use a model trained on such a scene'
        )
