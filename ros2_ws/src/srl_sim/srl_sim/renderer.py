"""Pictures of a client's bodies. What stands still is drawn once, and what moves on top of it."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np

from srl_sim.bullet import Client
from srl_sim.camera import Pinhole, Region
from srl_sim.scene import Color, Scene
from srl_sim.sensor import Sensor, floor_texture
from srl_sim.throws import View

Box = tuple[np.ndarray, np.ndarray]
"""A centre and half extents."""

# A blurred ball is the mean of up to this many pictures, about two rendered pixels apart.
MAX_BLUR_SAMPLES = 8
_SKY = np.uint32(0xFFFFFFFF)


class Renderer:
    """Make it while only the floor, the walls and the marker are in sight."""

    def __init__(self, client: Client, scene: Scene, floor: int, walls: list[int]) -> None:
        self._client, self._scene, self._floor, self._walls = client, scene, floor, walls
        self.camera = Pinhole(scene)
        self._view = self.camera.view_matrix()
        self._sensor = Sensor(monochrome=scene.camera.monochrome)
        self._textures: dict[tuple[float, int], int] = {}
        self._background = self._bare = self.region(self.camera.whole)
        self._bare_of: tuple[object, ...] = (scene.camera, (0, 0), scene.floor_color)
        self._shows_floor: np.ndarray | None = None

    def start(self, view: View, floor_color: Color) -> None:
        """Begin a background, while only the floor, the walls and the marker are in sight."""
        self._sensor = view.sensor
        if self._bare_of != (wanted := (view.camera, view.texture, floor_color)):
            self._bare, self._bare_of = self._render_bare(view, floor_color), wanted
        self._background = self._bare.copy()

    def add_still(self, boxes: Sequence[Box]) -> None:
        with self._room_left_out():
            self._draw(self._background, boxes)

    def frame(self, boxes: Sequence[Box], balls: Sequence[int], whole: bool) -> np.ndarray:
        """The camera's RGB picture. `boxes` hold all that moves, but for the balls."""
        camera, radii = self._scene.camera, np.full(3, self._scene.ball.radius)
        picture = self.region(self.camera.whole) if whole else self._background.copy()
        with self._room_left_out():
            self._draw(picture, boxes)
            if camera.exposure_s or camera.readout_s:
                self._expose_balls(picture, balls, radii)
            else:
                self._draw(picture, [(self._client.position(ball), radii) for ball in balls])
        size = self.camera.width_px, self.camera.height_px
        return self._sensor.expose(self.camera.through_lens(picture), size)

    def region(self, region: Region) -> np.ndarray:
        left, top, right, bottom = region
        frustum = self.camera.frustum(region)
        return self._client.picture(right - left, bottom - top, self._view, frustum)

    @contextmanager
    def _room_left_out(self) -> Iterator[None]:
        """A room takes most of the time to draw, and from inside it hides nothing."""
        room, client = self._scene.room, self._client
        is_inside = room and np.abs(self.camera.position[:2]).max() < room.size / 2
        bodies = [self._floor, *self._walls] if is_inside else []
        poses = [client.bullet.getBasePositionAndOrientation(body) for body in bodies]
        for body in bodies:
            client.park(body)
        yield
        for body, pose in zip(bodies, poses, strict=True):
            client.move(body, *pose)

    def _over_room(self, region: Region) -> np.ndarray:
        left, top, right, bottom = region
        drawn = self.region(region)
        if not self._walls:
            return drawn
        pixels, bare = drawn.view(np.uint32), self._bare[top:bottom, left:right].view(np.uint32)
        return np.where(pixels == _SKY, bare, pixels).view(np.uint8)

    def _draw(self, picture: np.ndarray, boxes: Sequence[Box]) -> None:
        for box in boxes:
            if region := self.camera.region_of(*box):
                left, top, right, bottom = region
                picture[top:bottom, left:right] = self._over_room(region)

    def _expose_balls(self, picture: np.ndarray, balls: Sequence[int], radii: np.ndarray) -> None:
        """Draw each ball along its path while its row is exposed."""
        client, shutter = self._client, self._scene.camera
        for ball in balls:
            position, turn = client.bullet.getBasePositionAndOrientation(ball)
            velocity, spin = client.bullet.getBaseVelocity(ball)
            row = self.camera.project(np.array(position))[0][1] / self.camera.height_px
            delay_s = shutter.readout_s * (min(max(row, 0), 1) - 0.5)
            middle = position + delay_s * np.array(velocity)
            smear = shutter.exposure_s * np.array(velocity)
            # The region also holds the ball's place at the stamp, where it may be drawn already.
            region = self.camera.region_of(middle, radii + abs(smear) / 2 + abs(middle - position))
            if region is None:
                continue
            ends = self.camera.project(np.array([middle - smear / 2, middle + smear / 2]))[0]
            smear_px = math.dist(*ends) * shutter.supersampling
            count = min(1 + int(smear_px / 2), MAX_BLUR_SAMPLES)
            samples = []
            for share in (np.arange(count) + 0.5) / count - 0.5:
                client.move(ball, (middle + share * smear).tolist(), turn)
                samples.append(self._over_room(region))
            left, top, right, bottom = region
            picture[top:bottom, left:right] = np.mean(samples, axis=0) + 0.5
            client.move(ball, position, turn)
            client.bullet.resetBaseVelocity(ball, velocity, spin)

    def _render_bare(self, view: View, floor_color: Color) -> np.ndarray:
        scene, client = self._scene, self._client
        is_plain = not (view.texture[0] or scene.room or scene.marker)
        is_plain &= view.camera == scene.camera
        if is_plain and self._shows_floor is None:
            client.paint(self._floor, (0, 0, 0))
            self._shows_floor = self.region(self.camera.whole)[..., 0] == 0
        client.paint(self._floor, floor_color)
        if view.texture[0]:
            texture = self._texture(view.texture)
            client.bullet.changeVisualShape(self._floor, -1, textureUniqueId=texture)
        if not is_plain or self._shows_floor is None:
            self.camera = Pinhole(scene, view.camera)
            self._view = self.camera.view_matrix()
            return self.region(self.camera.whole)
        # A plain floor takes the light evenly, so one rendered pixel gives all of it.
        row, column = divmod(int(self._shows_floor.argmax()), self._shows_floor.shape[1])
        shade = self.region((column, row, column + 1, row + 1)).view(np.uint32)[0, 0]
        return np.where(self._shows_floor, shade, _SKY)[..., None].view(np.uint8)

    def _texture(self, key: tuple[float, int]) -> int:
        if key not in self._textures:
            with tempfile.NamedTemporaryFile(suffix='.png') as file:
                cv2.imwrite(file.name, floor_texture(*key))
                self._textures[key] = self._client.bullet.loadTexture(file.name)
        return self._textures[key]
