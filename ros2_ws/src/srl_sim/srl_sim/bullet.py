"""A PyBullet client: the one file that imports PyBullet."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from srl_common.streams import silenced
from srl_sim.camera import Pinhole
from srl_sim.scene import Color, Scene

with silenced():
    import pybullet
    from pybullet_utils.bullet_client import BulletClient

UPRIGHT = (0.0, 0.0, 0.0, 1.0)
# Collision groups: the ball hits everything solid, the distractor only the floor.
FLOOR, SOLID, BALL, DISTRACTOR = 1, 2, 4, 8


class Client:
    """`bullet` has PyBullet's functions and constants. Those of every step are called directly.

    A `twin` holds the same bodies, and is painted as this one is.
    """

    def __init__(self, scene: Scene, has_window: bool = False) -> None:
        with silenced():
            self.bullet: Any = BulletClient(pybullet.GUI if has_window else pybullet.DIRECT)
        self.twin: Client | None = None
        self._id = self.bullet._client
        self._spacing = scene.field_size
        camera = Pinhole(scene)
        self._away = camera.position - 1e3 * scene.field_size * camera.axes[2]

    def close(self) -> None:
        with silenced():
            self.bullet.disconnect()

    def add_body(
        self, collision: int, visual: int, color: Color, group: int, mask: int, mass: float = 0
    ) -> int:
        """It starts parked. With a `collision` of -1, it is only seen."""
        body = self.bullet.createMultiBody(mass, collision, visual, useMaximalCoordinates=True)
        self.bullet.setCollisionFilterGroupMask(body, -1, group, mask)
        # Without a zero threshold, Bullet brakes a ball shortly before it touches anything.
        self.bullet.changeDynamics(
            body, -1, restitution=1, linearDamping=0, angularDamping=0, contactProcessingThreshold=0
        )
        self.paint(body, color)
        self.park(body)
        return body

    def position(self, body: int) -> np.ndarray:
        return np.array(pybullet.getBasePositionAndOrientation(body, self._id)[0])

    def velocity(self, body: int) -> np.ndarray:
        return np.array(pybullet.getBaseVelocity(body, self._id)[0])

    def move(self, body: int, position: Sequence[float], turn: Sequence[float] = UPRIGHT) -> None:
        """This also stops it."""
        pybullet.resetBasePositionAndOrientation(body, position, turn, self._id)

    def park(self, body: int) -> None:
        """Out of sight and reach, behind the camera and above the floor."""
        x, y, z = self._away
        self.move(body, (x + body * self._spacing, y, abs(z) + 1e6))

    def paint(self, body: int, color: Color) -> None:
        self.bullet.changeVisualShape(body, -1, rgbaColor=(*color, 1), specularColor=(0, 0, 0))
        if self.twin:
            self.twin.paint(body, color)

    def step(self) -> None:
        pybullet.stepSimulation(self._id)

    def touched_by(self, body: int) -> set[int]:
        points = pybullet.getContactPoints(body, physicsClientId=self._id)
        return {point[2] for point in points if point[8] <= 0}

    def picture(
        self, width: int, height: int, view: Sequence[float], frustum: Sequence[float]
    ) -> np.ndarray:
        """In RGBA."""
        rgba = pybullet.getCameraImage(
            width,
            height,
            view,
            pybullet.computeProjectionMatrix(*frustum),
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            physicsClientId=self._id,
        )[2]
        return np.asarray(rgba, np.uint8).reshape(height, width, 4)

    def update_twin(self) -> None:
        if self.twin:
            for body in range(self.bullet.getNumBodies()):
                self.twin.move(body, *self.bullet.getBasePositionAndOrientation(body))
