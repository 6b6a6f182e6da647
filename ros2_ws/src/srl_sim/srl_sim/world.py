"""Bodies, physics and rendering: the one file that talks to PyBullet."""

import math
import tempfile
from collections.abc import Sequence
from enum import Enum
from typing import Self

import cv2
import numpy as np

from srl_common.streams import silenced
from srl_sim.camera import Pinhole, Region
from srl_sim.robot import Base
from srl_sim.scene import Color, Room, Scene
from srl_sim.sensor import Sensor, floor_texture
from srl_sim.throws import SHAPE_CHOICE, Flight, Throw, View

with silenced():
    import pybullet
    from pybullet_utils.bullet_client import BulletClient

MAX_STEP_S = 1 / 240
RIM_SEGMENTS = 24
BASKET_COLOR = (0.75, 0.7, 0.55)
RIM_COLOR = (0.15, 0.15, 0.15)
WALL_COLOR = (0.85, 0.85, 0.9)
_SKY = np.uint32(0xFFFFFFFF)
_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
# Collision groups: the ball hits everything solid, the distractor only the floor.
_FLOOR, _SOLID, _BALL, _DISTRACTOR = 1, 2, 4, 8


class Contact(Enum):
    """What the ball touched first, in the order that decides when it touches several at once."""

    RIM = 'rim'
    BASKET = 'basket'
    GROUND = 'ground'


class World:
    """One scene in a PyBullet client of its own. `base` is the robot; set its command to drive."""

    def __init__(self, scene: Scene, gui: bool = False, is_window: bool = False) -> None:
        self._window: World | None = None
        self.scene = scene
        self.camera = Pinhole(scene)
        self.base = Base(scene.robot)
        self.first_contact: Contact | None = None
        with silenced():
            self._bullet = BulletClient(pybullet.GUI if is_window else pybullet.DIRECT)
        self._client = self._bullet._client
        self._bullet.setGravity(0, 0, -scene.gravity)
        self._bullet.setPhysicsEngineParameter(deterministicOverlappingPairs=True)
        self._bullet.resetDebugVisualizerCamera(1.2 * scene.field_size, 30, -35, (0, 0, 0))
        self._view = self.camera.view_matrix()
        self._sensor = Sensor()
        self._floor = self._add_floor()
        self._textures: dict[tuple[float, int], int] = {}
        if scene.room:
            self._add_walls(scene.room)
        self._basket, self._rim = self._add_robot()
        self._ball = self._add_ball(scene.ball.color, _BALL, _FLOOR | _SOLID)
        self._distractor = self._add_ball(
            scene.distractor.color if scene.distractor else (0, 0, 0), _DISTRACTOR, _FLOOR
        )
        # Shapes are made once and moved about, because PyBullet never frees a removed one.
        rng = np.random.default_rng(0)
        self._shapes = {
            tall: [self._add_object(tall, rng) for _ in range(count * SHAPE_CHOICE)]
            for tall, count in ((False, scene.objects.flat), (True, scene.objects.tall))
        }
        self._placed: list[int] = []
        self._balls_in_play: set[int] = set()
        self._background = self._render_region(self.camera.whole)
        self._paint(self._floor, (0, 0, 0))
        self._shows_floor = self._render_region(self.camera.whole)[..., 0] == 0
        self._paint(self._floor, scene.floor_color)
        if is_window:
            self._bullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, False)
        # In a client with a window, every render waits for the screen. So a twin shows the poses.
        self._window = World(scene, is_window=True) if gui else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._window:
            self._window.close()
        with silenced():
            self._bullet.disconnect()

    def arrange(self, throw: Throw) -> None:
        """Take the balls away, and lay out the floor and the objects for `throw`."""
        self.remove_balls()
        for body in (*self._placed, self._basket, self._rim):
            self._park(body)
        self._placed.clear()
        self._paint(self._floor, throw.floor_color)
        self._sensor = throw.view.sensor
        self._background = self._render_bare(throw.view)
        boxes = []
        for placement in throw.objects:
            body, half_extents = self._shapes[placement.tall][placement.shape]
            # Each lies a little higher than the last, so overlapping tops don't flicker.
            lift = len(self._placed) * self.scene.field_size * 1e-6
            turn = (0, 0, math.sin(placement.yaw / 2), math.cos(placement.yaw / 2))
            self._move(body, (placement.x, placement.y, lift), turn)
            self._paint(body, placement.color)
            self._placed.append(body)
            boxes.append((np.array([placement.x, placement.y, half_extents[2]]), half_extents))
        self._draw(self._background, boxes)

    def remove_balls(self) -> None:
        while self._balls_in_play:
            self._park(self._balls_in_play.pop())

    def release(self, flight: Flight, distractor: bool = False) -> None:
        self.put_ball(flight.start, flight.velocity, distractor)
        # Bullet takes this share off the velocity in each second.
        damping = -math.expm1(-flight.drag)
        ball = self._distractor if distractor else self._ball
        self._bullet.changeDynamics(ball, -1, linearDamping=damping)

    def put_ball(
        self, position: np.ndarray, velocity: np.ndarray, distractor: bool = False
    ) -> None:
        if distractor and self.scene.distractor is None:
            return
        body = self._distractor if distractor else self._ball
        self._move(body, position.tolist())
        self._bullet.resetBaseVelocity(body, velocity.tolist(), (0, 0, 0))
        self._balls_in_play.add(body)
        if not distractor:
            self.first_contact = None

    def ball_state(self) -> tuple[np.ndarray, np.ndarray]:
        """The ball's position and velocity."""
        velocity = self._bullet.getBaseVelocity(self._ball)[0]
        return self._position(self._ball), np.array(velocity)

    def advance(self, duration_s: float) -> None:
        """Run the physics. Until the ball first touches something, watch what that is."""
        if duration_s <= 0:
            return
        if all(self._stays_clear(ball, duration_s) for ball in self._balls_in_play):
            self._step(duration_s, 1)
        elif duration_s > 16 * MAX_STEP_S:
            self.advance(duration_s / 2)
            self.advance(duration_s / 2)
        else:
            self._step(duration_s, max(math.ceil(duration_s / MAX_STEP_S - 1e-6), 1))

    def _stays_clear(self, ball: int, duration_s: float) -> bool:
        """Whether the ball flies a parabola over the field and above the rim all that time."""
        position = self._bullet.getBasePositionAndOrientation(ball)[0]
        velocity = self._bullet.getBaseVelocity(ball)[0]
        scene = self.scene
        if scene.ball.drag or scene.variation.drag:
            return False
        for time_s in (0, duration_s):
            x, y, z = (at + speed * time_s for at, speed in zip(position, velocity, strict=True))
            low = z - scene.gravity * time_s**2 / 2 < scene.robot.rim_height + scene.ball.diameter
            if low or max(abs(x), abs(y)) > scene.field_size / 2:
                return False
        return True

    def _step(self, duration_s: float, steps: int) -> None:
        step_s = duration_s / steps
        self._bullet.setTimeStep(step_s)
        # Bullet's Euler steps fall short of the parabola. Half a step's gravity, lent for the
        # duration, makes them Verlet steps, which are exact in free flight at any length.
        self._add_upward_speed(self.scene.gravity * step_s / 2)
        for _ in range(steps):
            self.base.advance(step_s)
            self._move_robot()
            pybullet.stepSimulation(self._client)
            if self.first_contact is None and self._ball in self._balls_in_play:
                self.first_contact = self._contact()
        self._add_upward_speed(-self.scene.gravity * step_s / 2)

    def render(self, whole: bool = False) -> np.ndarray:
        """The camera's RGB picture. Only what moves is drawn anew, unless `whole` is set."""
        self._move_robot()
        if self._window:
            for body in range(self._bullet.getNumBodies()):
                self._window._move(body, *self._bullet.getBasePositionAndOrientation(body))
        robot = self.scene.robot
        reach = robot.basket_radius * 1.1
        boxes = [(self._position(self._basket), np.array([reach, reach, robot.rim_height]))]
        radii = np.full(3, self.scene.ball.radius)
        boxes += [(self._position(ball), radii) for ball in self._balls_in_play]
        picture = self._render_region(self.camera.whole) if whole else self._background.copy()
        self._draw(picture, boxes)
        return self._sensor.expose(picture, self.camera.size_px)

    def _render_bare(self, view: View) -> np.ndarray:
        """The picture of the floor and the walls."""
        if view.texture[0]:
            self._bullet.changeVisualShape(
                self._floor, -1, textureUniqueId=self._texture(view.texture)
            )
        if view.texture[0] or self.scene.room or view.camera != self.scene.camera:
            self.camera = Pinhole(self.scene, view.camera)
            self._view = self.camera.view_matrix()
            return self._render_region(self.camera.whole)
        # A plain floor takes the light evenly, so one rendered pixel gives all of it.
        row, column = divmod(int(self._shows_floor.argmax()), self.camera.rendered_px)
        shade = self._render_region((column, row, column + 1, row + 1)).view(np.uint32)[0, 0]
        return np.where(self._shows_floor, shade, _SKY)[..., None].view(np.uint8)

    def _texture(self, key: tuple[float, int]) -> int:
        if key not in self._textures:
            with tempfile.NamedTemporaryFile(suffix='.png') as file:
                cv2.imwrite(file.name, floor_texture(*key))
                self._textures[key] = self._bullet.loadTexture(file.name)
        return self._textures[key]

    def _draw(self, picture: np.ndarray, boxes: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """Render anew the parts of `picture` that boxes (centre, half extents) cover."""
        for box in boxes:
            if region := self.camera.region_of(*box):
                left, top, right, bottom = region
                picture[top:bottom, left:right] = self._render_region(region)

    def _render_region(self, region: Region) -> np.ndarray:
        left, top, right, bottom = region
        rgba = self._bullet.getCameraImage(
            right - left,
            bottom - top,
            self._view,
            pybullet.computeProjectionMatrix(*self.camera.frustum(region)),
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )[2]
        return np.asarray(rgba, np.uint8).reshape(bottom - top, right - left, 4)

    def _contact(self) -> Contact | None:
        points = pybullet.getContactPoints(self._ball, physicsClientId=self._client)
        touched = {point[2] for point in points if point[8] <= 0}
        if not touched:
            return None
        if self._rim in touched:
            return Contact.RIM
        return Contact.BASKET if self._basket in touched else Contact.GROUND

    def _add_upward_speed(self, speed: float) -> None:
        for ball in self._balls_in_play:
            (x, y, z), spin = self._bullet.getBaseVelocity(ball)
            self._bullet.resetBaseVelocity(ball, (x, y, z + speed), spin)

    def _position(self, body: int) -> np.ndarray:
        return np.array(self._bullet.getBasePositionAndOrientation(body)[0])

    def _move(self, body: int, position: Sequence[float], turn: Sequence[float] = _UPRIGHT) -> None:
        pybullet.resetBasePositionAndOrientation(body, position, turn, self._client)

    def _move_robot(self) -> None:
        position = (self.base.position.real, self.base.position.imag, 0.0)
        self._move(self._basket, position)
        self._move(self._rim, position)

    def _park(self, body: int) -> None:
        """Out of sight and reach, behind the camera and above the floor."""
        away = self.camera.position - 1e3 * self.scene.field_size * self.camera.axes[2]
        self._move(body, (away[0] + body * self.scene.field_size, away[1], abs(away[2]) + 1e6))

    def _paint(self, body: int, color: Color) -> None:
        self._bullet.changeVisualShape(body, -1, rgbaColor=(*color, 1), specularColor=(0, 0, 0))
        if self._window:
            self._window._paint(body, color)

    def _add_body(
        self, collision: int, visual: int, color: Color, group: int, mask: int, mass: float = 0
    ) -> int:
        body = self._bullet.createMultiBody(mass, collision, visual, useMaximalCoordinates=True)
        self._bullet.setCollisionFilterGroupMask(body, -1, group, mask)
        # Without a zero threshold, Bullet brakes a ball shortly before it touches anything.
        self._bullet.changeDynamics(
            body, -1, restitution=1, linearDamping=0, angularDamping=0, contactProcessingThreshold=0
        )
        self._paint(body, color)
        self._park(body)
        return body

    def _add_floor(self) -> int:
        reach = 5 * self.scene.field_size
        corners = [(-reach, -reach, 0), (reach, -reach, 0), (reach, reach, 0), (-reach, reach, 0)]
        visual = self._flat_shape(corners)
        collision = self._bullet.createCollisionShape(pybullet.GEOM_PLANE)
        floor = self._add_body(collision, visual, self.scene.floor_color, _FLOOR, -1)
        self._move(floor, (0, 0, 0))
        return floor

    def _add_walls(self, room: Room) -> None:
        half, thin = room.size / 2, room.size / 200
        for side in (1, 1j, -1, -1j):
            half_extents = (
                (thin, half, room.height / 2) if side.real else (half, thin, room.height / 2)
            )
            wall = self._add_box(half_extents, WALL_COLOR)
            self._move(wall, (side.real * (half + thin), side.imag * (half + thin), 0))

    def _add_box(self, half_extents: Sequence[float], color: Color) -> int:
        """A solid box that stands on its origin."""
        centre = (0, 0, half_extents[2])
        box = {'shapeType': pybullet.GEOM_BOX, 'halfExtents': half_extents}
        collision = self._bullet.createCollisionShape(**box, collisionFramePosition=centre)
        visual = self._bullet.createVisualShape(**box, visualFramePosition=centre)
        return self._add_body(collision, visual, color, _SOLID, _BALL)

    def _flat_shape(self, outline: Sequence[Sequence[float]]) -> int:
        """A level polygon. It has no underside to draw, so it renders faster than a thin box."""
        tile = 4 * self.scene.field_size
        fan = [index for corner in range(1, len(outline) - 1) for index in (0, corner, corner + 1)]
        return self._bullet.createVisualShape(
            pybullet.GEOM_MESH,
            vertices=outline,
            indices=fan,
            normals=[(0, 0, 1)] * len(outline),
            uvs=[(x / tile + 2.5, y / tile + 2.5) for x, y, _ in outline],
        )

    def _add_ball(self, color: Color, group: int, mask: int) -> int:
        ball = self.scene.ball
        collision = self._bullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=ball.radius)
        # PyBullet's own sphere has so few faces that its outline changes with the view.
        normals, faces = _sphere_mesh()
        visual = self._bullet.createVisualShape(
            pybullet.GEOM_MESH, vertices=normals * ball.radius, indices=faces, normals=normals
        )
        body = self._add_body(collision, visual, color, group, mask, mass=0.1)
        self._bullet.changeDynamics(body, -1, restitution=ball.restitution)
        if group == _BALL and not ball.visible:
            self._bullet.changeVisualShape(body, -1, rgbaColor=(0, 0, 0, 0))
        return body

    def _add_robot(self) -> tuple[int, int]:
        radius, height = self.scene.robot.basket_radius, self.scene.robot.rim_height
        angles = np.arange(RIM_SEGMENTS) * 2 * math.pi / RIM_SEGMENTS
        ring = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        # The basket's floor is level with the ground. It is drawn higher, to cover flat objects.
        disc = self._bullet.createCollisionShape(
            pybullet.GEOM_CYLINDER,
            radius=radius,
            height=height,
            collisionFramePosition=(0, 0, -0.499 * height),
        )
        cover = self._flat_shape([(x, y, height / 5) for x, y in ring * radius * 1.02])
        basket = self._add_body(disc, cover, BASKET_COLOR, _SOLID, _BALL)
        self._bullet.changeDynamics(basket, -1, restitution=0.2)
        wall = radius * 0.04
        half_extents = [(wall, (radius + 2 * wall) * math.tan(math.pi / RIM_SEGMENTS), height / 2)]
        boxes = {'shapeTypes': [pybullet.GEOM_BOX] * RIM_SEGMENTS}
        boxes['halfExtents'] = half_extents * RIM_SEGMENTS
        places = [(x, y, height / 2) for x, y in ring * (radius + wall)]
        turns = [(0, 0, math.sin(angle / 2), math.cos(angle / 2)) for angle in angles]
        rim = self._add_body(
            self._bullet.createCollisionShapeArray(
                **boxes, collisionFramePositions=places, collisionFrameOrientations=turns
            ),
            self._bullet.createVisualShapeArray(
                **boxes, visualFramePositions=places, visualFrameOrientations=turns
            ),
            RIM_COLOR,
            _SOLID,
            _BALL,
        )
        return basket, rim

    def _add_object(self, tall: bool, rng: np.random.Generator) -> tuple[int, np.ndarray]:
        """A body, and the half extents of a box that holds it however it is turned."""
        scale = self.scene.field_size / 20
        if not tall:
            sides = rng.choice([3, 4, 4, 6, 16])
            angles = (np.arange(sides) + 0.5) * 2 * math.pi / sides
            width, length = rng.uniform(0.5, 2.0, 2) * scale
            outline = [(width * math.cos(a), length * math.sin(a), 0.02 * scale) for a in angles]
            body = self._add_body(-1, self._flat_shape(outline), (0, 0, 0), 0, 0)
            return body, np.array([max(width, length), max(width, length), 0.02 * scale])
        half_extents = rng.uniform((0.4, 0.4, 0.75), (1.0, 1.0, 2.5)) * scale
        reach = math.hypot(*half_extents[:2])
        body = self._add_box(half_extents.tolist(), (0, 0, 0))
        return body, np.array([reach, reach, half_extents[2]])


def _sphere_mesh(rings: int = 10, sectors: int = 20) -> tuple[np.ndarray, list[int]]:
    """The corners of a unit sphere, and their indices three to a face."""
    down, around = np.mgrid[: rings + 1, :sectors] * np.pi / [[[rings]], [[sectors / 2]]]
    corners = [np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)]
    faces = []
    for upper in range(rings * sectors):
        beside = upper - upper % sectors + (upper + 1) % sectors
        faces += [upper, upper + sectors, beside + sectors, upper, beside + sectors, beside]
    return np.stack(corners, axis=-1).reshape(-1, 3), faces
