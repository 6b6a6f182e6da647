"""Fits a model and a controller to a scene."""

from typing import Any

from srl_catcher.limits import Limits
from srl_common.errors import SrlError
from srl_common.planar import Pose
from srl_encoder.model import ModelFolder
from srl_sim.arm import ready_cup
from srl_sim.scene import FIELD_FRAME, Scene


def limits_for(scene: Scene) -> Limits:
    base = scene.robot.model_dump(include=set(Limits.model_fields))
    if not scene.arm:
        return Limits(**base, fence=0.6 * scene.field_size, simulated_base=True)
    # An arm runs with all the checks of hardware, and finds its own way back between throws.
    return Limits(
        **base | {'drive': 'arm'},
        fence=scene.field_size / 2 + 0.1,
        plane_height=ready_cup()[2],
        reaction_s=scene.arm.latency_s + 0.03,
        return_after_s=0.3,
    )


def field_for(scene: Scene) -> Pose:
    """The field's pose in the frame of the robot's poses."""
    return Pose(complex(*ready_cup()[:2])) if scene.arm else Pose()


def catcher_parameters(scene: Scene) -> dict[str, Any]:
    """Those with which the catcher's node drives the scene's simulated robot."""
    origin = field_for(scene).position
    placed = {'use_tf2': False, 'field_x': origin.real, 'field_y': origin.imag}
    return limits_for(scene).model_dump() | placed | {'enabled': True, 'awaits_simulator': True}


def check_model(model: str, scene: Scene) -> None:
    """Refuse a damaged model, and one whose predictions would mean nothing in this scene."""
    unit = ModelFolder(model).landing_unit(FIELD_FRAME)
    if unit != scene.unit:
        raise SrlError(
            f'{model} predicts in {unit!r}, and the scene is in {scene.unit!r}: '
            'use a model trained on such a scene'
        )
