"""The arm's links, its cup and its stand in the world. The ball hits all but the cup's handle."""

import numpy as np

from srl_sim import panda
from srl_sim.arm import Arm, quaternion, ready_cup
from srl_sim.bodies import Bodies
from srl_sim.bullet import Client
from srl_sim.renderer import Box
from srl_sim.scene import Scene

LINK_COLOR, STAND_COLOR, HANDLE_COLOR = (0.95, 0.95, 0.95), (0.35, 0.37, 0.42), (0.2, 0.2, 0.2)
STAND_HALF_WIDTH = 0.17
# No part of a link is further than this from its frame, or from the line to the next one.
LINK_RADIUS = 0.16
HANDLE_RADIUS = 0.012
# The cup is lined with foam.
CUP_RESTITUTION = 0.05


class ArmBodies:
    """`cup` are the bodies of its floor and its wall. A `detailed` arm is slow to draw."""

    def __init__(
        self, client: Client, bodies: Bodies, scene: Scene, cup: tuple[int, int], detailed: bool
    ) -> None:
        self._client, self._cup, self._robot = client, cup, scene.robot
        self._mount = np.array([0, 0, scene.landing_height]) - ready_cup()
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
        self._handle_in_cup = panda.turned(1, np.pi / 2)
        self._handle_in_cup[:3, 3] = grip
        self._floor_in_cup = np.eye(4)
        self._floor_in_cup[2, 3] = -scene.robot.rim_height
        self._stand_half = np.array([STAND_HALF_WIDTH, STAND_HALF_WIDTH, self._mount[2] / 2])
        self._stand = bodies.box(self._stand_half.tolist(), STAND_COLOR)
        for body in cup:
            client.bullet.changeDynamics(body, -1, restitution=CUP_RESTITUTION)
        self._frames: np.ndarray | None = None

    def park(self) -> None:
        for body in (*self._links, self._handle, self._stand):
            self._client.park(body)
        self._frames = None

    def place_stand(self) -> Box:
        x, y, height = self._mount.tolist()
        self._client.move(self._stand, (x, y, 0))
        return np.array([x, y, height / 2]), self._stand_half

    def pose(self, arm: Arm) -> None:
        if arm.frames is self._frames:
            return
        self._frames = arm.frames
        *links, cup = arm.frames
        poses = [*links, cup @ self._handle_in_cup, *[cup @ self._floor_in_cup] * 2]
        for body, pose in zip((*self._links, self._handle, *self._cup), poses, strict=True):
            self._client.move(body, (self._mount + pose[:3, 3]).tolist(), quaternion(pose))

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
