"""A run's throws once more, seen from the side, with the robot and the ball as they were."""

import cmath
import math

import numpy as np
from numpy.typing import ArrayLike

from srl_sim.arm import mount_of
from srl_sim.bodies import Bodies
from srl_sim.camera import Pinhole
from srl_sim.scene import Camera, Scene
from srl_sim.simulation import Simulation, Tick
from srl_sim.throws import Throw, draw_flight
from srl_sim.world import World

ELEVATION_RAD = math.radians(15)
# The distance in radii of all that is to be seen, and the share of the picture that this fills.
DISTANCE_RADII, FILLED_SHARE = 2.4, 0.96


class _RuledWorld(World):
    """On a plain floor, only a grid shows how far away things are."""

    def __init__(self, scene: Scene, seen_as: Scene) -> None:
        super().__init__(scene, seen_as=seen_as)
        self._grid = Bodies(self.client, scene).grid()

    def arrange(self, throw: Throw) -> None:
        self.client.park(self._grid)
        super().arrange(throw)
        if not self.scene.arm:
            red, green, blue = (part + (0.2 if part < 0.25 else -0.2) for part in throw.floor_color)
            self.client.paint(self._grid, (red, green, blue))
            self.client.move(self._grid, (0, 0, 0))
            self.renderer.add_still(
                [(np.zeros(3), self.scene.field_size * np.array([0.51, 0.51, 0]))]
            )


class Spectator:
    """`world` shows the picture, of a width and a height. Close it after use."""

    def __init__(self, scene: Scene, seed: int, throws: int, size_px: tuple[int, int]) -> None:
        self.world = _RuledWorld(scene, side_view(scene, size_px))
        self.simulation = Simulation(self.world, seed, throws)

    def step(self, place: np.ndarray, ball: np.ndarray | None) -> Tick:
        """Run until the next frame, at which the robot had this `place`, and the ball that."""
        tick = self.simulation.step()
        self.world.base.place = place
        if ball is not None:
            self.world.put_ball(ball, np.zeros(3))
        return tick


def side_view(scene: Scene, size_px: tuple[int, int]) -> Scene:
    """The scene through a faultless camera that sees whole flights, the robot and the thrower."""
    points = _in_play(scene)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    # The scene's own camera is on a side where nobody stands.
    aside = complex(*np.subtract(scene.camera.position, scene.camera.look_at)[:2])
    direction = cmath.rect(1, (cmath.phase(aside) if aside else -math.pi / 2) + 0.25)
    distance = DISTANCE_RADII * np.linalg.norm(points - centre, axis=1).max()
    spot = complex(*centre[:2]) + direction * distance
    if scene.room:
        spot /= max(max(abs(spot.real), abs(spot.imag)) / (0.49 * scene.room.size), 1)
    height = centre[2] + abs(spot - complex(*centre[:2])) * math.tan(ELEVATION_RAD)
    position = (spot.real, spot.imag, height)
    camera = Camera(position=position, look_at=tuple(centre), up=(0, 0, 1), aspect=size_px)
    seen = scene.replace(camera=camera, window=scene.window.replace(size_px=min(size_px)))
    for _ in range(3):
        seen = seen.replace(camera=_aimed(seen, points))
    return seen


def _aimed(scene: Scene, points: np.ndarray) -> Camera:
    """Turned and zoomed, so that the points fill the picture better."""
    pinhole = Pinhole(scene)
    local = (points - pinhole.position) @ pinhole.axes.T
    slopes = local[:, :2] / np.maximum(local[:, 2:], 1e-3 * scene.field_size)
    low, high = slopes.min(axis=0), slopes.max(axis=0)
    look_at = pinhole.position + np.append((low + high) / 2, 1) @ pinhole.axes
    half = ((high - low) / 2 * pinhole.size_px / scene.frame_px).max() / FILLED_SHARE
    fov_deg = min(math.degrees(2 * math.atan(half)), 120)
    return scene.camera.replace(look_at=tuple(look_at), fov_deg=fov_deg)


def _in_play(scene: Scene) -> np.ndarray:
    rng = np.random.default_rng(0)
    flights = [draw_flight(scene, rng) for _ in range(200)]
    points: list[ArrayLike] = [
        f.position_at(t) for f in flights for t in np.linspace(0, f.duration_s, 7)
    ]
    reach, height = scene.field_size / 2 + scene.robot.basket_radius, scene.landing_height
    points += [(x, y, height) for x in (-reach, reach) for y in (-reach, reach)]
    if scene.person:
        points += [(*f.start[:2], z) for f in flights for z in (0, scene.person.height)]
    if scene.arm:
        points += [mount_of(scene) + corner for corner in ((-0.35, 0, -0.25), (-0.35, 0, 0.9))]
    return np.array(points)
