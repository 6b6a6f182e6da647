"""Draws a ball as the camera shows it. Its size, blur and colours are fitted to real frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import optimize, special

from srl_tasks.catching.synthesis.view import Spot

# A ball is drawn as points, so many to a pixel.
POINTS_PER_PIXEL, MAX_POINTS = 12, 4096
# A camera's compression and sharpening reach this much further than its blur.
HALO_PX = 0.8
# The shape is fitted to at most so many sightings.
MAX_SIGHTINGS = 60
# The share of the sightings that count, since others may be partly hidden.
TRUSTED_SHARE = 0.75
# How much the ball's size and brightness vary between throws, since neither is known exactly.
SIZE_SCATTER, LIGHT_SCATTER = 0.015, 0.05

Box = tuple[slice, slice]


class Sighting(NamedTuple):
    """The real ball: a part of a frame with it and without it, and its `spot` in that part."""

    spot: Spot
    rgb: np.ndarray
    backdrop: np.ndarray


@dataclass(frozen=True)
class Shape:
    """`size` is a factor on the ball's radius, and `blur_px` a standard deviation."""

    size: float = 1.0
    blur_px: float = 0.4
    exposure_s: float = 0.0

    def box(self, spot: Spot, shape: tuple[int, ...]) -> Box:
        """The pixels that the ball touches in a picture of that shape; perhaps none."""
        reach = self.size * spot.radii_px + np.abs(spot.flow) * self.exposure_s / 2
        reach = reach + 2 * (self.blur_px + HALO_PX)
        ends = np.clip(spot.pixel + [-reach, reach + 1] + 0.5, 0, shape[1::-1]).astype(int)
        return slice(*ends[:, 1]), slice(*ends[:, 0])

    def layers(self, spot: Spot, box: Box) -> np.ndarray:
        """Height × width × 5: the ball's cover, three slopes of its shading, and its halo."""
        radii_px, smear = self.size * spot.radii_px, self.exposure_s * spot.flow
        area = np.pi * radii_px.prod()
        wanted = POINTS_PER_PIXEL * (area + np.linalg.norm(radii_px) * np.linalg.norm(smear))
        places, times, shading = _points(min(2 ** int(np.log2(wanted + 64)), MAX_POINTS))
        pixels = (spot.pixel + places * radii_px + times * smear).astype(np.float32)

        def spread(axis: int, blur_px: float) -> np.ndarray:
            edges = np.arange(box[1 - axis].start, box[1 - axis].stop + 1, dtype=np.float32) - 0.5
            below = special.ndtr((edges[:, None] - pixels[:, axis]) / np.float32(blur_px))
            return below[1:] - below[:-1]

        sharp = (spread(1, self.blur_px) * shading) @ spread(0, self.blur_px).T
        soft = spread(1, self.blur_px + HALO_PX) @ spread(0, self.blur_px + HALO_PX).T
        return np.stack([*sharp, soft - sharp[0]], axis=2) * (area / len(places))


@dataclass(frozen=True)
class Look:
    """`colors` has the RGB of each of the shape's layers.

    `flaws` are what real sightings have beyond a drawn ball, as from noise and compression, each
    with the ball's pixel in it. They hold the share `left_over` of all that the real ball changes.
    """

    shape: Shape
    colors: np.ndarray
    flaws: list[tuple[np.ndarray, np.ndarray]]
    left_over: float

    def varied(self, rng: np.random.Generator) -> Self:
        shape = replace(self.shape, size=self.shape.size * rng.normal(1, SIZE_SCATTER))
        return replace(self, shape=shape, colors=self.colors * rng.normal(1, LIGHT_SCATTER))

    def draw(self, rgb: np.ndarray, spot: Spot, rng: np.random.Generator) -> None:
        box = self.shape.box(spot, rgb.shape)
        if not rgb[box].size:
            return
        layers = self.shape.layers(spot, box)
        flaw, pixel = self.flaws[rng.integers(len(self.flaws))]
        shift = np.round(spot.pixel - (box[1].start, box[0].start) - pixel)
        flaw = cv2.warpAffine(flaw, np.column_stack([np.eye(2), shift]), layers.shape[1::-1])
        # Away from the ball, the frame has its own noise.
        flaw *= (3 * (layers[..., :1] + layers[..., 4:])).clip(0, 1)
        drawn = rgb[box] * (1 - layers[..., :1]) + layers @ self.colors + flaw
        rgb[box] = (drawn + 0.5).clip(0, 255)


@cache
def _points(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Evenly spread over the unit disc and over the exposure, with their shading terms."""
    numbers = np.arange(count) + 0.5
    turned = np.sqrt(numbers / count) * np.exp(1j * numbers * np.pi * (3 - np.sqrt(5)))
    shading = np.array([np.ones(count), turned.real, turned.imag, np.abs(turned) ** 2 - 0.5])
    times = (numbers * np.sqrt(2)) % 1 - 0.5
    return shading[1:3].T, times[:, None], shading[:, None].astype(np.float32)


def fit_look(shape: Shape, sightings: Sequence[Sighting]) -> Look:
    rows, values, changes = [], [], []
    for spot, rgb, backdrop in sightings:
        layers = shape.layers(spot, np.s_[0 : len(rgb), 0 : rgb.shape[1]]).reshape(-1, 5)
        rows.append(layers)
        values.append(rgb.reshape(-1, 3) - backdrop.reshape(-1, 3) * (1 - layers[:, :1]))
        changes.append(np.square(rgb.astype(float) - backdrop).sum() + 1)
    trusted = list(range(len(rows)))
    for _ in range(2):
        known, wanted = (np.concatenate([each[n] for n in trusted]) for each in (rows, values))
        colors = np.linalg.solve(known.T @ known + 1e-2 * np.eye(5), known.T @ wanted)
        misses = [own - row @ colors for row, own in zip(rows, values, strict=True)]
        shares = np.divide([np.square(miss).sum() for miss in misses], changes)
        trusted = np.flatnonzero(shares <= np.quantile(shares, TRUSTED_SHARE)).tolist()
    flaws = [(misses[n].reshape(sightings[n].rgb.shape), sightings[n].spot.pixel) for n in trusted]
    return Look(shape, colors, flaws, float(shares[trusted].mean()))


def fit_shape(by_throw: Sequence[Sequence[Sighting]], exposure_s: float, step_s: float) -> Shape:
    """Each throw has its own colours, since the light may change."""
    throws = by_throw[:: -(-len(by_throw) // 6)]
    samples = [own[:: -(-len(own) * len(throws) // MAX_SIGHTINGS)] for own in throws]

    def shape_of(values: np.ndarray) -> Shape:
        size, blur_px, exposed = values.tolist()
        return Shape(size, blur_px, exposed * step_s)

    def left_over(values: np.ndarray) -> float:
        return sum(fit_look(shape_of(values), own).left_over for own in samples)

    start = np.array([1, 0.4, min(exposure_s / step_s, 0.8)])
    simplex = start + np.vstack([np.zeros(3), 0.15 * np.eye(3)])
    options = {'initial_simplex': simplex, 'maxfev': 60, 'xatol': 0.01}
    bounds = (0.6, 1.6), (0.15, 1.5), (0, 1)
    return shape_of(
        optimize.minimize(left_over, start, (), 'Nelder-Mead', bounds=bounds, options=options).x
    )
