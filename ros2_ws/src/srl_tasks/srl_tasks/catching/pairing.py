"""Fits a model and a controller to a scene."""

from srl_catcher.limits import Limits
from srl_common.errors import SrlError
from srl_encoder.model import ModelFolder
from srl_sim.scene import FIELD_FRAME, Scene


def limits_for(scene: Scene) -> Limits:
    base = scene.robot.model_dump(include=set(Limits.model_fields))
    return Limits(**base, fence=0.6 * scene.field_size, simulated_base=True)


def check_model(model: str, scene: Scene) -> None:
    """Refuse a damaged model, and one whose predictions would mean nothing in this scene."""
    unit = ModelFolder(model).landing_unit(FIELD_FRAME)
    if unit != scene.unit:
        raise SrlError(
            f'{model} predicts in {unit!r}, and the scene is in {scene.unit!r}: '
            'use a model trained on such a scene'
        )
