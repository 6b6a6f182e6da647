"""A room with a thrower, drawn with OpenCV alone, so that it shares no code with `srl label`."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from support.recordings import EPOCH_S, camera_info, compressed, write_bag

TICK_S = 0.001


@dataclass
class Room:
    """`touchdowns` gets a row of release, time, x and y for each throw that reaches the floor."""

    throws: int = 6
    seed: int = 0
    size: tuple = (320, 240)
    focal: float = 270.0
    eye: tuple = (2.4, -2.9, 2.3)
    look_at: tuple = (-0.2, 0.0, 0.7)
    distortion: float = -0.1
    rate_hz: float = 30.0
    jitter_s: float = 0.002
    drops: float = 0.04
    readout_s: float = 0.015
    exposure_s: float = 0.008
    flicker: float = 0.04
    radius: float = 0.05
    color: tuple = (235, 235, 230)
    drag: float = 0.02
    spin: float = 0.03
    bounce: float = 0.6
    pause_s: float = 1.2
    marker: tuple = (cv2.aruco.DICT_4X4_50, 0, 0.6)
    caught: tuple = ()
    is_mono: bool = False
    touchdowns: list = field(default_factory=list)

    def __post_init__(self):
        self._rng = np.random.default_rng(self.seed)
        forward = np.subtract(self.look_at, self.eye)
        right = np.cross(forward, (0, 0, 1))
        axes = np.array([right, np.cross(forward, right), forward])
        self._axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        (width, height), focal = self.size, self.focal
        self.matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1.0]])
        self.terms = np.array([self.distortion, 0, 0, 0, 0.0])
        self.ball = np.concatenate([self._throw(number) for number in range(self.throws)])

    def _throw(self, number):
        """The ball at each tick: carried, swung, in flight, and bouncing."""
        rng, ticks = self._rng, round((1.6 + self.pause_s) / TICK_S)
        start = np.array([-1.5, -0.6, 1.0]) + rng.uniform(-0.25, 0.25, 3)
        flight_s, aim = rng.uniform(0.85, 1.05), [*rng.uniform(-0.9, 0.9, 2), 0]
        velocity = (aim - start) / flight_s + (0, 0, 4.9 * flight_s)
        before_s = np.arange(-0.6, 0, TICK_S)[:, None]
        swing = (np.maximum(before_s + 0.2, 0) ** 2 / 0.4 - 0.1) * velocity
        path = list(start + swing + np.minimum(before_s + 0.2, 0) * (0.5, 0.5, 0))
        begun_s = EPOCH_S + number * ticks * TICK_S
        release_s, place, has_landed = begun_s + len(path) * TICK_S, start, False
        pull = rng.normal(0, self.spin, 3) - (0, 0, 9.81)
        while len(path) < ticks:
            path.append(place)
            if number in self.caught and velocity[2] < 0 and place[2] < 1.2:
                continue
            change = (pull - self.drag * np.linalg.norm(velocity) * velocity) * TICK_S
            place, velocity = place + (velocity + change / 2) * TICK_S, velocity + change
            if place[2] < self.radius:
                if not has_landed:
                    self.touchdowns.append((release_s, begun_s + len(path) * TICK_S, *place[:2]))
                has_landed, place[2] = True, self.radius
                velocity = velocity * (1, 1, -1) * self.bounce
        return np.array(path)

    def pixels(self, points):
        local = (np.reshape(points, (-1, 3)) - self.eye) @ self._axes.T
        return cv2.projectPoints(local, np.zeros(3), np.zeros(3), self.matrix, self.terms)[0][:, 0]

    def floor_points(self):
        places = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
        return [(*p.round(), *q[:2]) for p, q in zip(self.pixels(places), places, strict=True)]

    def _background(self):
        width, height = self.size
        grid = np.mgrid[: 2 * width, : 2 * height].T.reshape(-1, 1, 2) / 2 - 0.25
        slopes = cv2.undistortPoints(grid, self.matrix, self.terms)[:, 0]
        rays = np.column_stack([slopes, np.ones(len(slopes))]) @ self._axes
        spots = self.eye[:2] + rays[:, :2] * (self.eye[2] / np.maximum(-rays[:, 2:], 1e-3))
        tiles = self._rng.integers(70, 150, (16, 16, 1)) + self._rng.integers(0, 30, (16, 16, 3))
        rgb = tiles[tuple((np.clip(spots, -4, 4).T // 0.55).astype(int))]
        if self.marker:
            dictionary, number, side = self.marker
            codes = cv2.aruco.getPredefinedDictionary(dictionary)
            draw = getattr(cv2.aruco, 'generateImageMarker', None) or cv2.aruco.drawMarker
            page = np.pad(draw(codes, number, 168), 28, constant_values=255) * 0.8 + 20
            cells = np.floor(spots * (1, -1) / side * 168 + 112).astype(int)
            inside = ((cells >= 0) & (cells < 224)).all(axis=1)
            rgb[inside] = page[cells[inside, 1], cells[inside, 0], None]
        large = rgb.reshape(2 * height, 2 * width, 3).astype(np.uint8)
        return cv2.resize(large, self.size, interpolation=cv2.INTER_AREA)

    def _at(self, time_s):
        return self.ball[np.clip(round(time_s / TICK_S), 0, len(self.ball) - 1)]

    def _disc(self, rgb, places, radius, color, opacity=1.0):
        """A shaded disc, smeared over the places."""
        pixels = self.pixels(places)
        if np.ptp(pixels, axis=0).max() > 60:
            pixels = pixels[-1:]
        radius *= self.focal / ((places[-1] - self.eye) @ self._axes[2])
        left, top = np.clip(pixels.min(axis=0) - radius - 1, 0, self.size).astype(int)
        right, bottom = np.clip(pixels.max(axis=0) + radius + 2, 0, self.size).astype(int)
        y, x = np.mgrid[top:bottom, left:right][..., None] - pixels.T[::-1, None, None]
        cover = opacity * np.clip(radius + 0.5 - np.hypot(x, y), 0, 1)
        lit = (cover * (0.85 - 0.15 * y / radius)).mean(axis=2)[..., None]
        part = rgb[top:bottom, left:right]
        part[:] = (part * (1 - cover.mean(axis=2))[..., None] + lit * color).clip(0, 255)

    def frames(self):
        """Stamps and pictures."""
        rng, background = self._rng, self._background()
        noises = rng.integers(0, 7, (7, *background.shape), np.uint8)
        for time_s in np.arange(0, len(self.ball) * TICK_S, 1 / self.rate_hz):
            if rng.random() < self.drops:
                continue
            rgb, sway = background.copy(), np.sin(time_s * np.array([1.3, 2.1, 5.0]))
            feet = np.array([-2.0, -0.7, 0]) + 0.3 * sway * (1, 1, 0)
            ends = self.pixels([feet, np.add(feet, (0, 0, 1.4))]).round().astype(int).tolist()
            cv2.line(rgb, *ends, (60, 70, 130), round(self.focal / 16), cv2.LINE_AA)
            self._disc(rgb, [np.add(feet, (0, 0, 1.7))], 0.1, (200, 160, 130))
            self._disc(rgb, [np.add(feet, (0.4, -0.2, 1 + 0.3 * sway[2]))], 0.045, (200, 160, 130))
            row = self.pixels(self._at(time_s))[0, 1] / self.size[1]
            exposed_s = time_s + self.readout_s * (np.clip(row, 0, 1) - 0.5)
            places = [self._at(exposed_s + s * self.exposure_s) for s in np.linspace(-0.5, 0.5, 5)]
            shadow = places[2] + places[2][2] * np.array([0.3, 0.2, -1])
            self._disc(rgb, [shadow], self.radius, (0, 0, 0), 0.3)
            self._disc(rgb, places, self.radius, self.color)
            rgb = cv2.convertScaleAbs(rgb, alpha=1 + self.flicker * rng.uniform(-1, 1))
            rgb = cv2.add(rgb, noises[rng.integers(7)])
            if self.is_mono:
                rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
            yield EPOCH_S + time_s + rng.normal(0, self.jitter_s), rgb

    def record(self, path, with_info=True):
        def messages():
            if with_info:
                yield (
                    '/camera/camera_info',
                    camera_info(EPOCH_S, self.size, self.matrix, self.terms),
                )
            for stamp_s, rgb in self.frames():
                jpeg = cv2.imencode('.jpg', rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
                yield '/camera/image_raw/compressed', compressed(stamp_s, jpeg.tobytes())

        return write_bag(path, messages())
