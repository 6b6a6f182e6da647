"""Makes the bodies of a scene."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from srl_sim.bullet import BALL, FLOOR, SOLID, Client
from srl_sim.scene import Color, Marker, Room, Scene

# PyBullet drops all but the first 16 shapes of an array, and says nothing.
RIM_SEGMENTS = 16
BASKET_COLOR = (0.75, 0.7, 0.55)
RIM_COLOR = (0.15, 0.15, 0.15)
# ArUco's DICT_4X4_50, id 0, in its black border; 1 is white. The first row lies towards +y.
MARKER_CELLS = ('000000', '010110', '001010', '000110', '000100', '000000')


class Bodies:
    """Each method adds a body to the client and returns its number."""

    def __init__(self, client: Client, scene: Scene) -> None:
        self._client, self._bullet, self._scene = client, client.bullet, scene

    def floor(self) -> int:
        scene = self._scene
        half = max(5 * scene.field_size, scene.room.size / 2 if scene.room else 0)
        visual = self._flat_shape(_square(0, 0, half, 0))
        collision = self._bullet.createCollisionShape(self._bullet.GEOM_PLANE)
        floor = self._client.add_body(collision, visual, self._scene.floor_color, FLOOR, -1)
        self._client.move(floor, (0, 0, 0))
        return floor

    def walls(self, room: Room) -> list[int]:
        half, thin = room.size / 2, room.size / 200
        walls = []
        for side in (1, 1j, -1, -1j):
            half_extents = (
                (thin, half, room.height / 2) if side.real else (half, thin, room.height / 2)
            )
            wall = self.box(half_extents, room.color)
            self._client.move(wall, (side.real * (half + thin), side.imag * (half + thin), 0))
            walls.append(wall)
        return walls

    def marker(self, marker: Marker) -> None:
        """Black squares on a sheet of paper."""
        cell, thin = marker.size / len(MARKER_CELLS), self._scene.field_size * 1e-4
        middle = (len(MARKER_CELLS) - 1) / 2
        squares = [
            _square((column - middle) * cell, (middle - row) * cell, cell / 2, 2 * thin)
            for row, cells in enumerate(MARKER_CELLS)
            for column, shade in enumerate(cells)
            if shade == '0'
        ]
        paper = [_square(0, 0, marker.paper_size / 2, thin)]
        for outlines, color in ((paper, (1, 1, 1)), (squares, (0.05, 0.05, 0.05))):
            self._client.move(self._only_seen(self._flat_shape(*outlines), color), (0, 0, 0))

    def grid(self) -> int:
        """Lines that divide the field into squares."""
        half = self._scene.field_size / 2
        thin, lift = half / 250, half * 1e-4
        corners = np.array(_square(0, 0, 1, lift))
        strips = [corners * (half, thin, 1) + (0, y, 0) for y in np.linspace(-half, half, 11)]
        strips += [corners * (thin, half, 1) + (x, 0, 0) for x in np.linspace(-half, half, 11)]
        return self._only_seen(self._flat_shape(*(each.tolist() for each in strips)), (0, 0, 0))

    def ball(self, color: Color, group: int, mask: int) -> int:
        ball, bullet = self._scene.ball, self._bullet
        collision = bullet.createCollisionShape(bullet.GEOM_SPHERE, radius=ball.radius)
        visual = self._round_shape(ball.radius)
        body = self._client.add_body(collision, visual, color, group, mask, mass=0.1)
        bullet.changeDynamics(body, -1, restitution=ball.restitution)
        if group == BALL and not ball.visible:
            bullet.changeVisualShape(body, -1, rgbaColor=(0, 0, 0, 0))
        return body

    def lying_ball(self) -> int:
        return self._only_seen(self._round_shape(self._scene.ball.radius), self._scene.ball.color)

    def limb(self, radius: float, length: float, color: Color) -> int:
        """A capsule that runs up from its origin."""
        return self._only_seen(self._round_shape(radius, length, rings=5, sectors=10), color)

    def mesh(self, solid: Path, seen: Path, color: Color) -> int:
        """The ball hits the hull of the first mesh."""
        bullet = self._bullet
        collision = bullet.createCollisionShape(bullet.GEOM_MESH, fileName=str(solid))
        visual = bullet.createVisualShape(bullet.GEOM_MESH, fileName=str(seen))
        return self._client.add_body(collision, visual, color, SOLID, BALL)

    def robot(self) -> tuple[int, int]:
        """The basket's floor, and its rim."""
        bullet, robot = self._bullet, self._scene.robot
        radius, height = robot.basket_radius, robot.rim_height
        angles = np.arange(RIM_SEGMENTS) * 2 * math.pi / RIM_SEGMENTS
        ring = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        # The basket's floor is level with the ground. It is drawn higher, to cover flat objects.
        disc = bullet.createCollisionShape(
            bullet.GEOM_CYLINDER,
            radius=radius,
            height=height,
            collisionFramePosition=(0, 0, -0.499 * height),
        )
        cover = self._flat_shape([(x, y, height / 5) for x, y in ring * radius * 1.02])
        basket = self._client.add_body(disc, cover, BASKET_COLOR, SOLID, BALL)
        bullet.changeDynamics(basket, -1, restitution=0.2)
        wall = radius * 0.04
        half_extents = [(wall, (radius + 2 * wall) * math.tan(math.pi / RIM_SEGMENTS), height / 2)]
        boxes = {'shapeTypes': [bullet.GEOM_BOX] * RIM_SEGMENTS}
        boxes['halfExtents'] = half_extents * RIM_SEGMENTS
        places = [(x, y, height / 2) for x, y in ring * (radius + wall)]
        turns = [(0, 0, math.sin(angle / 2), math.cos(angle / 2)) for angle in angles]
        rim = self._client.add_body(
            bullet.createCollisionShapeArray(
                **boxes, collisionFramePositions=places, collisionFrameOrientations=turns
            ),
            bullet.createVisualShapeArray(
                **boxes, visualFramePositions=places, visualFrameOrientations=turns
            ),
            RIM_COLOR,
            SOLID,
            BALL,
        )
        return basket, rim

    def object(self, tall: bool, rng: np.random.Generator) -> tuple[int, np.ndarray]:
        """A body, and the half extents of a box that holds it however it is turned."""
        scale = self._scene.field_size / 20
        if not tall:
            sides = rng.choice([3, 4, 4, 6, 16])
            angles = (np.arange(sides) + 0.5) * 2 * math.pi / sides
            width, length = rng.uniform(0.5, 2.0, 2) * scale
            outline = [(width * math.cos(a), length * math.sin(a), 0.02 * scale) for a in angles]
            body = self._only_seen(self._flat_shape(outline), (0, 0, 0))
            return body, np.array([max(width, length), max(width, length), 0.02 * scale])
        half_extents = rng.uniform((0.4, 0.4, 0.75), (1.0, 1.0, 2.5)) * scale
        reach = math.hypot(*half_extents[:2])
        body = self.box(half_extents.tolist(), (0, 0, 0))
        return body, np.array([reach, reach, half_extents[2]])

    def _only_seen(self, visual: int, color: Color) -> int:
        return self._client.add_body(-1, visual, color, 0, 0)

    def box(self, half_extents: Sequence[float], color: Color) -> int:
        """A solid box that stands on its origin."""
        centre = (0, 0, half_extents[2])
        box = {'shapeType': self._bullet.GEOM_BOX, 'halfExtents': half_extents}
        collision = self._bullet.createCollisionShape(**box, collisionFramePosition=centre)
        visual = self._bullet.createVisualShape(**box, visualFramePosition=centre)
        return self._client.add_body(collision, visual, color, SOLID, BALL)

    def _flat_shape(self, *outlines: Sequence[Sequence[float]]) -> int:
        """Level polygons. They have no underside to draw, so they render faster than thin boxes."""
        tile = 4 * self._scene.field_size
        corners: list[Sequence[float]] = []
        fans = []
        for outline in outlines:
            first = len(corners)
            corners += outline
            for corner in range(first + 1, len(corners) - 1):
                fans += [first, corner, corner + 1]
        return self._bullet.createVisualShape(
            self._bullet.GEOM_MESH,
            vertices=corners,
            indices=fans,
            normals=[(0, 0, 1)] * len(corners),
            uvs=[(x / tile + 2.5, y / tile + 2.5) for x, y, _ in corners],
        )

    def _round_shape(
        self, radius: float, length: float = 0.0, rings: int = 10, sectors: int = 20
    ) -> int:
        """A sphere, its upper half raised by `length`.

        PyBullet's own has so few faces that its outline changes with the view.
        """
        down, around = np.mgrid[: rings + 1, :sectors] * np.pi / [[[rings]], [[sectors / 2]]]
        parts = [np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)]
        normals = np.stack(parts, axis=-1).reshape(-1, 3)
        faces = []
        for upper in range(rings * sectors):
            beside = upper - upper % sectors + (upper + 1) % sectors
            faces += [upper, upper + sectors, beside + sectors, upper, beside + sectors, beside]
        corners = normals * radius + np.outer(normals[:, 2] > 0, (0, 0, length))
        return self._bullet.createVisualShape(
            self._bullet.GEOM_MESH, vertices=corners, indices=faces, normals=normals
        )


def _square(x: float, y: float, half: float, z: float) -> list[tuple[float, float, float]]:
    return [(x + a * half, y + b * half, z) for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
