"""A scene's bodies and their physics."""

import math
from enum import Enum
from typing import Self

import numpy as np

from srl_sim import panda
from srl_sim.arm import Arm
from srl_sim.arm_bodies import ArmBodies
from srl_sim.bodies import Bodies
from srl_sim.bullet import BALL, DISTRACTOR, FLOOR, SOLID, Client
from srl_sim.camera import Pinhole
from srl_sim.figure import Figure
from srl_sim.person import Walk
from srl_sim.renderer import Renderer
from srl_sim.robot import Base
from srl_sim.scene import Scene
from srl_sim.sensor import Sensor
from srl_sim.throws import SHAPE_CHOICE, Flight, Throw, View

MAX_STEP_S = 1 / 240
# This near a cup's plane, in m, steps are this short, so that no graze of the rim is missed.
NEAR_PLANE, GRAZING_STEP_S = 0.45, 1 / 960


class Contact(Enum):
    """What the ball touched first, in the order that decides when it touches several at once."""

    RIM = 'rim'
    BASKET = 'basket'
    GROUND = 'ground'


class World:
    """One scene in a PyBullet client of its own. `base` is the robot; set its command to drive.

    With `seen_as`, pictures are for people: in detail, and by that scene's camera and size.
    """

    base: Base | Arm

    def __init__(
        self, scene: Scene, gui: bool = False, is_window: bool = False, seen_as: Scene | None = None
    ) -> None:
        self.scene, self._seen_as = scene, seen_as
        self.place_robot()
        self.first_contact: Contact | None = None
        self.client = Client(scene, is_window)
        self._bullet = bullet = self.client.bullet
        bullet.setGravity(0, 0, -scene.gravity)
        bullet.setPhysicsEngineParameter(deterministicOverlappingPairs=True)
        bullet.resetDebugVisualizerCamera(1.2 * scene.field_size, 30, -35, (0, 0, 0))
        bodies = Bodies(self.client, scene)
        floor = bodies.floor()
        walls = bodies.walls(scene.room) if scene.room else []
        if scene.marker:
            bodies.marker(scene.marker)
        self._basket, self._rim = bodies.robot()
        cup, detailed = (self._basket, self._rim), is_window or seen_as is not None
        self._arm = ArmBodies(self.client, bodies, scene, cup, detailed) if scene.arm else None
        self._ball = bodies.ball(scene.ball.color, BALL, FLOOR | SOLID)
        self._distractor = bodies.ball(
            scene.distractor.color if scene.distractor else (0, 0, 0), DISTRACTOR, FLOOR
        )
        # Shapes are made once and moved about, because PyBullet never frees a removed one.
        rng = np.random.default_rng(0)
        self._shapes = {
            tall: [bodies.object(tall, rng) for _ in range(count * SHAPE_CHOICE)]
            for tall, count in ((False, scene.objects.flat), (True, scene.objects.tall))
        }
        self._lying_balls = [bodies.lying_ball() for _ in range(scene.objects.balls)]
        self._figure = Figure(self.client, bodies, scene.person) if scene.person else None
        self._walk: Walk | None = None
        self._walk_s, self._holds_ball = 0.0, False
        self._placed: list[int] = []
        self._balls_in_play: set[int] = set()
        self.renderer = Renderer(self.client, seen_as or scene, floor, walls)
        if is_window:
            bullet.configureDebugVisualizer(bullet.COV_ENABLE_GUI, False)
        # In a client with a window, every render waits for the screen. So a twin shows the poses.
        self.client.twin = World(scene, is_window=True).client if gui else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.client.twin:
            self.client.twin.close()
        self.client.close()

    @property
    def camera(self) -> Pinhole:
        return self.renderer.camera

    def place_robot(self, position: complex = 0j) -> None:
        """At rest, with its basket or cup there."""
        robot, arm = self.scene.robot, self.scene.arm
        self.base = Arm(robot, arm.latency_s, position) if arm else Base(robot, position)

    def arrange(self, throw: Throw) -> None:
        """Take the balls and the person away, and lay out the floor and the objects for `throw`."""
        self.remove_balls()
        for body in (*self._placed, *self._lying_balls, self._basket, self._rim):
            self.client.park(body)
        self._placed.clear()
        if self._figure:
            self._figure.park()
            self._walk = None
        if self._arm:
            self._arm.park()
        view = throw.view
        if self._seen_as:
            view = View(self._seen_as.camera, view.texture, Sensor())
        self.renderer.start(view, throw.floor_color)
        boxes = [self._arm.place_stand()] if self._arm else []
        for placement in throw.objects:
            body, half_extents = self._shapes[placement.tall][placement.shape]
            # Each lies a little higher than the last, so overlapping tops don't flicker.
            lift = len(self._placed) * self.scene.field_size * 1e-6
            turn = (0, 0, math.sin(placement.yaw / 2), math.cos(placement.yaw / 2))
            self.client.move(body, (placement.x, placement.y, lift), turn)
            self.client.paint(body, placement.color)
            self._placed.append(body)
            boxes.append((np.array([placement.x, placement.y, half_extents[2]]), half_extents))
        radius = self.scene.ball.radius
        for body, (x, y) in zip(self._lying_balls, throw.lying_balls, strict=False):
            self.client.move(body, (x, y, radius))
            boxes.append((np.array([x, y, radius]), np.full(3, radius)))
        self.renderer.add_still(boxes)

    def start_walk(self, walk: Walk, time_s: float) -> None:
        """The person goes on from `time_s` of `walk`, with the ball in hand until its release."""
        self._walk, self._walk_s, self._holds_ball = walk, time_s, True
        self._balls_in_play.discard(self._ball)
        self._carry_ball()

    def remove_balls(self) -> None:
        if self._holds_ball:
            self.client.park(self._ball)
            self._holds_ball = False
        while self._balls_in_play:
            self.client.park(self._balls_in_play.pop())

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
        self.client.move(body, position.tolist())
        self._bullet.resetBaseVelocity(body, velocity.tolist(), (0, 0, 0))
        self._balls_in_play.add(body)
        if not distractor:
            self.first_contact, self._holds_ball = None, False

    def loose_ball(self) -> np.ndarray | None:
        """The ball's position, unless it is in a hand or has been taken away."""
        return self.client.position(self._ball) if self._ball in self._balls_in_play else None

    def ball_state(self) -> tuple[np.ndarray, np.ndarray]:
        """The ball's position and velocity."""
        return self.client.position(self._ball), self.client.velocity(self._ball)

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
            self._step(duration_s, max(math.ceil(duration_s / self._longest_step_s() - 1e-6), 1))

    def _longest_step_s(self) -> float:
        if self._arm and self.first_contact is None and self._ball in self._balls_in_play:
            (*_, height), (*_, climb) = self.ball_state()
            if climb < 0 and abs(height - self.scene.landing_height) < NEAR_PLANE:
                return GRAZING_STEP_S
        return MAX_STEP_S

    def _is_robot_in_the_way(self, duration_s: float) -> bool:
        """An arm is slow to pose, so it is posed at each step only when the ball may hit it."""
        if not (self._arm and isinstance(self.base, Arm)):
            return True
        if self._ball not in self._balls_in_play:
            return False
        position, velocity = self.ball_state()
        closing_speed = math.hypot(*velocity) + self.scene.gravity * duration_s + panda.MAX_SPEED
        return self._arm.is_within_reach(position, self.base, closing_speed * duration_s)

    def _stays_clear(self, ball: int, duration_s: float) -> bool:
        """Whether the ball flies a parabola over the field and above the rim all that time."""
        position = self._bullet.getBasePositionAndOrientation(ball)[0]
        velocity = self._bullet.getBaseVelocity(ball)[0]
        scene = self.scene
        if scene.ball.drag or scene.variation.drag or scene.arm:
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
        is_in_the_way = self._is_robot_in_the_way(duration_s)
        if not is_in_the_way:
            self.base.advance(duration_s)
        for _ in range(steps):
            if is_in_the_way:
                self.base.advance(step_s)
                self._move_robot(only_near_ball=True)
            self.client.step()
            if self.first_contact is None and self._ball in self._balls_in_play:
                self.first_contact = self._contact()
        self._add_upward_speed(-self.scene.gravity * step_s / 2)
        self._walk_s += duration_s
        self._carry_ball()

    def render(self, whole: bool = False) -> np.ndarray:
        """The camera's RGB picture. Only what moves is drawn anew, unless `whole` is set."""
        self._move_robot()
        robot = self.scene.robot
        reach = robot.basket_radius * 1.1
        boxes = [(self.client.position(self._basket), np.array([reach, reach, robot.rim_height]))]
        if self._arm and isinstance(self.base, Arm):
            boxes = [self._arm.box(self.base)]
        if self._figure and self._walk:
            boxes.append(self._figure.pose(self._walk, self._walk_s))
        self.client.update_twin()
        balls = [*self._balls_in_play, *[self._ball] * self._holds_ball]
        return self.renderer.frame(boxes, balls, whole)

    def _carry_ball(self) -> None:
        if self._walk and self._holds_ball:
            position, velocity = self._walk.ball(self._walk_s)
            self.client.move(self._ball, position.tolist())
            self._bullet.resetBaseVelocity(self._ball, velocity.tolist(), (0, 0, 0))

    def _contact(self) -> Contact | None:
        touched = self.client.touched_by(self._ball)
        if not touched:
            return None
        if self._arm and isinstance(self.base, Arm) and touched <= {self._basket, self._rim}:
            # A ball that has cleared the cup's rim may meet its wall first.
            is_inside = self._arm.is_in_cup(self.base, self.client.position(self._ball))
            return Contact.BASKET if is_inside else Contact.RIM
        if self._rim in touched:
            return Contact.RIM
        return Contact.BASKET if self._basket in touched else Contact.GROUND

    def _add_upward_speed(self, speed: float) -> None:
        for ball in self._balls_in_play:
            (x, y, z), spin = self._bullet.getBaseVelocity(ball)
            self._bullet.resetBaseVelocity(ball, (x, y, z + speed), spin)

    def _move_robot(self, only_near_ball: bool = False) -> None:
        if self._arm and isinstance(self.base, Arm):
            self._arm.pose(self.base, self.client.position(self._ball) if only_near_ball else None)
            return
        position = (self.base.position.real, self.base.position.imag, 0.0)
        self.client.move(self._basket, position)
        self.client.move(self._rim, position)
