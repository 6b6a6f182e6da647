"""The arm's links, its cup and its stand in the world. The ball hits all but the cup's handle."""

import numpy as np

from srl_sim import panda
from srl_sim.arm import Arm, mount_of, ready_cup
from srl_sim.bodies import Bodies
from srl_sim.bullet import Client
from srl_sim.poses import quaternion, turned
from srl_sim.renderer import Box
from srl_sim.scene import Scene

LINK_COLOR, STAND_COLOR, HANDLE_COLOR = (0.95, 0.95, 0.95), (0.35, 0.37, 0.42), (0.2, 0.2, 0.2)
STAND_HALF_WIDTH = 0.17
# No part of a link is further than this from its frame, or from the line to the next one.
LINK_RADIUS = 0.16
# No part of a body is further than this from its own frame.
BODY_REACH = 0.33
HANDLE_RADIUS = 0.012
# The cup is lined with foam.
CUP_RESTITUTION = 0.05


class ArmBodies:
    """`cup` are the bodies of its floor and its wall. A `detailed` arm is slow to draw."""

    def __init__(
        self, client: Client, bodies: Bodies, scene: Scene, cup: tuple[int, int], detailed: bool
    ) -> None:
        self._client, self._robot = client, scene.robot
        self._mount = mount_of(scene)
        meshes = map(panda.mesh_of, panda.LINKS)
        self._links = [
            bodies.mesh(mesh.plain, mesh.detailed if detailed else mesh.plain, LINK_COLOR)
            for mesh in meshes
        ]
        # The handle runs level from between the fingers to the cup's wall.
        hand = Arm(scene.robot).frames[-2]
        grip = (hand @ (0, 0, 0.07, 1))[:3] - ready_cup()
        length = max(-grip[0] - scene.robot.basket_radius - HANDLE_RADIUS, 0)
        self._handle = bodies.limb(HANDLE_RADIUS, length, HANDLE_COLOR)
        self._handle_in_cup = turned(1, np.pi / 2)
        self._handle_in_cup[:3, 3] = grip
        self._floor_in_cup = np.eye(4)
        self._floor_in_cup[2, 3] = -scene.robot.rim_height
        self._stand_half = np.array([STAND_HALF_WIDTH, STAND_HALF_WIDTH, self._mount[2] / 2])
        self._stand = bodies.box(self._stand_half.tolist(), STAND_COLOR)
        for body in cup:
            client.bullet.changeDynamics(body, -1, restitution=CUP_RESTITUTION)
        self._bodies = np.array([*self._links, self._handle, *cup])
        self._ball_reach = BODY_REACH + scene.ball.diameter
        # Where the bodies stand, in the arm's frame.
        self._placed = np.full((len(self._bodies), 4, 4), np.nan)

    def park(self) -> None:
        for body in (*self._links, self._handle, self._stand):
            self._client.park(body)
        self._placed[:] = np.nan

    def place_stand(self) -> Box:
        x, y, height = self._mount.tolist()
        self._client.move(self._stand, (x, y, 0))
        return np.array([x, y, height / 2]), self._stand_half

    def pose(self, arm: Arm, ball: np.ndarray | None = None) -> None:
        """With the place of a `ball`, only the bodies that it could touch, which is quicker."""
        cup = arm.frames[-1]
        floor = cup @ self._floor_in_cup
        poses = np.concatenate([arm.frames[:-1], [cup @ self._handle_in_cup, floor, floor]])
        due = (poses != self._placed).any(axis=(1, 2))
        if ball is not None:
            offsets = np.array([poses[:, :3, 3], self._placed[:, :3, 3]]) + (self._mount - ball)
            due &= ((offsets**2).sum(axis=2) < self._ball_reach**2).any(axis=0)
        self._placed[due] = poses[due]
        for body, pose in zip(self._bodies[due].tolist(), poses[due], strict=True):
            self._client.move(body, (self._mount + pose[:3, 3]).tolist(), quaternion(pose))

    def is_within_reach(self, ball: np.ndarray, arm: Arm, margin: float) -> bool:
        """Whether the ball is within `margin` of touching a body, as it stands or as it is to."""
        places = np.concatenate([arm.frames[:, :3, 3], self._placed[:, :3, 3]]) + self._mount
        return bool((np.linalg.norm(places - ball, axis=1) < self._ball_reach + margin).any())

    def box(self, arm: Arm) -> Box:
        """One that holds the arm and the cup."""
        points = self._mount + arm.frames[:, :3, 3]
        reach = max(LINK_RADIUS, 1.2 * self._robot.basket_radius, 1.2 * self._robot.rim_height)
        low, high = points.min(axis=0) - reach, points.max(axis=0) + reach
        return (low + high) / 2, (high - low) / 2

    def is_in_cup(self, arm: Arm, point: np.ndarray) -> bool:
        cup = arm.frames[-1]
        x, y, z = (point - self._mount - cup[:3, 3]) @ cup[:3, :3]
        return bool(np.hypot(x, y) < self._robot.basket_radius and -self._robot.rim_height < z < 0)
