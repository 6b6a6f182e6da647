"""A scene: everything about the task that a YAML file can set. Defaults are the reference task."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import yaml
from pydantic import AfterValidator, Field, model_validator

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.yaml_files import read_yaml
from srl_sim import lens

BUILT_IN = Path(__file__).parent / 'scenes'
REFERENCE_SCENES = ('empty', 'objects', 'colors', 'distractor')
FIELD_FRAME = 'field'
PATH_S = tuple(step / 10 for step in range(1, 11))


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError('give the lower bound first')
    return pair


Positive = Annotated[float, Field(gt=0, le=1e4)]
Share = Annotated[float, Field(ge=0, le=1)]
Duration = Annotated[float, Field(gt=0, le=60)]
Color = tuple[Share, Share, Share]
Vector = tuple[float, float, float]
Range = Annotated[tuple[Positive, Positive], AfterValidator(_rising)]


class Ball(Config):
    diameter: Positive = 1.0
    color: Color = (0.9, 0.1, 0.1)
    drag: float = Field(0.0, ge=0, le=5)
    restitution: float = Field(0.4, ge=0, lt=1)
    launch_height: Range = (1.0, 3.0)
    flight_s: Annotated[tuple[Duration, Duration], AfterValidator(_rising)] = (2.0, 2.8)
    visible: bool = True

    @property
    def radius(self) -> float:
        return self.diameter / 2


class Distractor(Config):
    """A second ball, thrown on its own path within `offset_s` of the first."""

    color: Color = (0.1, 0.2, 0.9)
    offset_s: float = Field(0.5, ge=0, le=60)


class Objects(Config):
    """How many flat objects and like balls lie on the field, and how many tall ones stand around.

    They are placed anew for each throw, or once from `layout_seed`. Their colours stay
    `color_clearance` from the ball's, in RGB from 0 to 1.
    """

    flat: int = Field(0, ge=0, le=100)
    tall: int = Field(0, ge=0, le=100)
    balls: int = Field(0, ge=0, le=100)
    layout_seed: int | None = Field(None, ge=0)
    color_clearance: float = Field(0.5, ge=0, le=0.5)


class Person(Config):
    """Walks around the field with the ball, and throws it in from a distance and a bearing.

    The distance from the centre is in field sizes. Bearings run from +x towards +y.
    """

    height: Positive = 1.75
    speed: Positive = 1.3
    distance_fields: Range = (0.55, 0.7)
    bearing_deg: Annotated[tuple[float, float], AfterValidator(_rising)] | None = None
    shirt_color: Color = (0.25, 0.35, 0.6)
    trousers_color: Color = (0.2, 0.2, 0.25)
    skin_color: Color = (0.85, 0.65, 0.5)


class Marker(Config):
    """ArUco's DICT_4X4_50, id 0, at the field's origin. `size` is the side of its black square."""

    size: Positive = 0.3

    @property
    def paper_size(self) -> float:
        return self.size * 4 / 3


class Camera(Config):
    """`fov_deg` spans the shorter side, before distortion. A stamp is the middle row's exposure."""

    position: Vector = (0.0, 0.0, 36.0)
    look_at: Vector = (0.0, 0.0, 0.0)
    up: Vector = (0.0, 1.0, 0.0)
    fov_deg: float = Field(44.0, ge=1, le=170)
    rate_hz: float = Field(30.0, ge=1, le=240)
    slowest_hz: float | None = Field(None, ge=1, le=240)
    supersampling: int = Field(2, ge=1, le=4)
    aspect: tuple[Positive, Positive] = (1.0, 1.0)
    monochrome: bool = False
    exposure_s: float = Field(0.0, ge=0, le=0.1)
    readout_s: float = Field(0.0, ge=0, le=0.1)
    distortion: lens.Distortion = (0.0, 0.0, 0.0, 0.0, 0.0)

    @model_validator(mode='after')
    def _can_be_built(self) -> Self:
        if max(self.aspect) > 3 * min(self.aspect):
            raise ValueError('aspect is a width and a height, such as [4, 3], at most 3 to 1')
        if any(self.distortion):
            half = math.tan(math.radians(self.fov_deg) / 2) / min(self.aspect)
            edge = lens.outline(half * self.aspect[0], half * self.aspect[1])
            ideal = lens.undistort(edge, self.distortion)
            is_near = np.abs(ideal).max() < 2 * np.abs(edge).max()
            if not (is_near and np.allclose(lens.distort(ideal, self.distortion), edge, atol=1e-4)):
                raise ValueError("distortion is too strong to reach the picture's corners")
        return self

    @model_validator(mode='after')
    def _has_a_view(self) -> Self:
        view = [to - at for to, at in zip(self.look_at, self.position, strict=True)]
        along = abs(sum(a * b for a, b in zip(view, self.up, strict=True)))
        if along >= 0.999 * math.hypot(*view) * math.hypot(*self.up):
            raise ValueError(
                'look_at must differ from position, and up must not lie along the view'
            )
        if (self.slowest_hz or 0) > self.rate_hz:
            raise ValueError('slowest_hz must not exceed rate_hz')
        if self.position[2] <= 0:
            raise ValueError('position must be above the floor')
        return self


class Robot(Config):
    drive: Literal['holonomic', 'differential'] = 'holonomic'
    max_speed: Positive = 12.0
    max_acceleration: Positive = 30.0
    max_turn_rate: Positive = 8.0
    max_turn_acceleration: Positive = 40.0
    basket_radius: Positive = 1.5
    rim_height: Positive = 0.3


class Arm(Config):
    """A Franka Panda on a stand in place of the base, facing +x. The basket is its cup.

    The cup's opening is at `plane_height`, and a throw lands where the ball's centre passes it.
    Unless a person throws, throws start `throw_distance` away, up to `throw_bearing_deg` off +x.
    """

    plane_height: float = Field(1.0, ge=0.6, le=10)
    latency_s: float = Field(0.05, ge=0, le=1)
    throw_distance: Range = (1.6, 2.0)
    throw_bearing_deg: float = Field(20.0, ge=0, le=180)


class Room(Config):
    """Four walls around the field's centre."""

    size: Positive = 60.0
    height: Positive = 40.0
    color: Color = (0.85, 0.85, 0.9)


class Variation(Config):
    """What is drawn anew for each throw, each up to the amount given.

    Under 100, `jpeg_quality` is the lowest at which the rendered picture is compressed.
    """

    lighting: float = Field(0.0, ge=0, le=0.9)
    texture: Share = 0.0
    blur_px: float = Field(0.0, ge=0, le=10)
    noise: Share = 0.0
    jpeg_quality: int = Field(100, ge=10, le=100)
    camera_shift: float = Field(0.0, ge=0, le=1e4)
    camera_turn_deg: float = Field(0.0, ge=0, le=45)
    drag: float = Field(0.0, ge=0, le=5)


class Window(Config):
    """The frames that make one input, and their shorter side."""

    frames: int = Field(3, ge=1, le=8)
    gap_s: float = Field(0.3, ge=0.001, le=10)
    size_px: int = Field(128, ge=32, le=1080)

    @property
    def span_s(self) -> float:
        return (self.frames - 1) * self.gap_s


class Scene(Config):
    name: str = Field(min_length=1, max_length=100)
    unit: str = 'u'
    field_size: Positive = 20.0
    gravity: Positive = 9.81
    pause_s: float = Field(1.3, ge=1, le=60)
    floor_color: Color = (0.55, 0.6, 0.55)
    floor_texture: Share = 0.0
    brightness: float = Field(1.0, gt=0, le=4)
    random_colors: bool = False
    room: Room | None = None
    objects: Objects = Objects()
    ball: Ball = Ball()
    distractor: Distractor | None = None
    person: Person | None = None
    marker: Marker | None = None
    camera: Camera = Camera()
    robot: Robot = Robot()
    arm: Arm | None = None
    variation: Variation = Variation()
    window: Window = Window()
    scored_lead_s: float = Field(1.0, ge=0)
    target: Literal['landing', 'landing-time', 'path'] = 'landing'

    @property
    def frame_px(self) -> tuple[int, int]:
        """The width and the height of the camera's pictures."""
        width, height = self.camera.aspect
        scale = self.window.size_px / min(width, height)
        return round(width * scale), round(height * scale)

    @property
    def landing_height(self) -> float:
        """Of the ball's centre."""
        return self.arm.plane_height if self.arm else self.ball.radius

    @property
    def thrower(self) -> Person:
        if self.person is None:
            raise SrlError(f'nobody walks in the scene {self.name}: add `person: {{}}` to it')
        return self.person

    @model_validator(mode='after')
    def _has_room_for_the_person(self) -> Self:
        if (person := self.person) is None:
            return self
        low, high = self.ball.launch_height
        if low < 0.4 * person.height or high > 1.2 * person.height:
            raise ValueError(
                f'a person of height {person.height:g} releases the ball between '
                f'{0.4 * person.height:.3g} and {1.2 * person.height:.3g}: change '
                'ball.launch_height or person.height'
            )
        farthest = self.field_size * person.distance_fields[1] + 0.3 * person.height
        if self.room and farthest > self.room.size / 2:
            raise ValueError('person.distance_fields puts the person outside the room')
        return self

    @model_validator(mode='after')
    def _suits_the_arm(self) -> Self:
        if (arm := self.arm) is None:
            return self
        if self.unit != 'm' or self.field_size > 0.45 or self.robot.basket_radius > 0.18:
            raise ValueError(
                'an arm needs unit: m, a field_size of at most 0.45 and a robot.basket_radius of '
                'at most 0.18: start from `base: arm`'
            )
        if self.robot.drive != 'holonomic':
            raise ValueError('robot.drive is for a base, and this scene has an arm')
        rise = arm.plane_height - self.ball.launch_height[0]
        if rise >= self.gravity * self.ball.flight_s[0] ** 2 / 4:
            raise ValueError(
                'the shortest ball.flight_s does not come down on arm.plane_height from above: '
                'lengthen it, or raise ball.launch_height'
            )
        if self.person and self.field_size * self.person.distance_fields[0] < 1:
            raise ValueError('person.distance_fields must keep the person 1 m from the cup')
        if self.room and not self.person and arm.throw_distance[1] >= self.room.size / 2:
            raise ValueError('arm.throw_distance starts throws outside the room')
        return self

    @model_validator(mode='after')
    def _is_possible(self) -> Self:
        if self.ball.launch_height[0] < self.ball.radius:
            raise ValueError('ball.launch_height is below the radius, so the ball starts buried')
        if self.robot.basket_radius <= self.ball.radius:
            raise ValueError('robot.basket_radius is too small to hold the ball')
        if self.scored_lead_s + self.window.span_s > self.ball.flight_s[0] + 1e-9:
            raise ValueError(
                'the shortest ball.flight_s has no room for the window that ends scored_lead_s '
                'before touchdown: shorten window.gap_s or scored_lead_s'
            )
        if self.room and self.room.size <= self.field_size + self.ball.diameter:
            raise ValueError('room.size must leave space around the field')
        if self.target == 'path' and self.window.span_s + PATH_S[-1] > self.ball.flight_s[0]:
            raise ValueError('the shortest ball.flight_s has no room for a window and its path')
        return self


def load_scene(scene: str | Path) -> Scene:
    """A built-in scene by name, or a YAML file. A file's `base` names a built-in to start from."""
    path = _built_in().get(str(scene), Path(scene))
    if not path.is_file():
        raise SrlError(f'no scene {scene}: name a YAML file or one of {", ".join(_built_in())}')
    return Scene.parse(_settings(path), path)


def scene_file(name: str) -> str | None:
    """A file that gives the built-in scene of that name, with every key written out."""
    if name not in _built_in():
        return None
    lines = _built_in()[name].read_text().splitlines()
    comments = [line for line in lines if line.startswith('#')]
    settings = load_scene(name).model_dump(mode='json', exclude={'name'})
    return '\n'.join([*comments, yaml.dump(settings, sort_keys=False, default_flow_style=None)])


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob('*.yaml'))}


def _settings(path: Path) -> dict[str, Any]:
    settings = {'name': path.stem} | read_yaml(path)
    base = settings.pop('base', None)
    if base is None:
        return settings
    if str(base).lower() not in _built_in():
        raise SrlError(f'{path}: base: {base} is not one of {", ".join(_built_in())}')
    merged = _settings(_built_in()[base.lower()])
    for key, value in settings.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both else value
    return merged
