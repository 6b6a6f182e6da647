"""Films of a robot that catches: from the side, beside what its camera sees."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from srl_common.images import decode
from srl_common.stamps import to_seconds
from srl_data.sources.bags import Bag
from srl_encoder.overlay.drawing import BLACK, CHART, GREY, SHIFT, WHITE, Color, fixed_point
from srl_sim.camera import Pinhole
from srl_sim.scene import Scene
from srl_sim.spectator import Spectator
from srl_tasks.catching import closed_loop
from srl_tasks.catching.clips import check_clip_name, write_clip
from srl_tasks.catching.closed_loop import Shot
from srl_tasks.catching.pairing import check_model

WIDTH_PX, HEIGHT_PX, PANEL_PX, MARGIN_PX = 1280, 720, 384, 24
SIDE_PX = WIDTH_PX - PANEL_PX
INSET_PX, INSET_TOP_PX = PANEL_PX - 2 * MARGIN_PX, 72
TRAIL_S = 0.6


def film_closed_loop(scene: Scene, model: str, seed: int, throws: int, path: Path) -> None:
    check_model(model, scene)
    check_clip_name(path)
    shots: list[Shot] = []
    result = closed_loop.run(scene, model, 'model', seed, 0, throws, shots.append)
    write_clip(_pictures(scene, seed, shots, result.outcomes), scene.camera.rate_hz, path)


def film_bag(scene: Scene, seed: int, throws: int, bag_path: Path, path: Path) -> None:
    """The first `throws` that `catch_sim` recorded with this scene and seed."""
    with Bag(bag_path) as bag:

        def read(topic: str) -> Iterator[Any]:
            return (message for _, _, message in bag.messages([topic]))

        def stamp_s(message: Any) -> float:
            return to_seconds(message.header.stamp)

        points = {stamp_s(m): np.array([m.point.x, m.point.y]) for m in read('/landing_point')}
        balls = {stamp_s(m): np.array([m.point.x, m.point.y, m.point.z]) for m in read('/ball')}
        if scene.arm:
            places = [np.array(joints.position) for joints in read('/joint_states')]
        else:
            positions = (odometry.pose.pose.position for odometry in read('/odom'))
            places = [np.array([position.x, position.y]) for position in positions]
        outcomes = [message.data for message in read('/caught')][:throws]
        shots = (
            Shot(decode(image), points.get(stamp_s(image)), place, balls.get(stamp_s(image)))
            for image, place in zip(read('/camera/image_raw'), places, strict=False)
        )
        write_clip(_pictures(scene, seed, shots, outcomes), scene.camera.rate_hz, path)


def _pictures(
    scene: Scene, seed: int, shots: Iterable[Shot], outcomes: Sequence[bool]
) -> Iterator[np.ndarray]:
    spectator, camera = Spectator(scene, seed, len(outcomes), (SIDE_PX, HEIGHT_PX)), Pinhole(scene)
    simulation, blank = spectator.simulation, _blank(scene)
    trail: deque[np.ndarray] = deque(maxlen=round(TRAIL_S * scene.camera.rate_hz))
    with spectator.world as world:
        for shot in shots:
            if simulation.finished:
                return
            age_s = spectator.step(shot.place, shot.ball).time_s - simulation.release_s
            side = world.render()
            if (ball := shot.ball) is not None and 0 <= age_s <= simulation.flight.duration_s:
                trail.append(world.camera.project(ball)[0])
                _shadow(side, world.camera, ball, scene.ball.radius)
            else:
                trail.clear()
            for pixel in fixed_point(np.array(trail)[:-2]).tolist():
                cv2.circle(side, pixel, 2 << SHIFT, _ball_color(scene), -1, cv2.LINE_AA, SHIFT)
            scale = INSET_PX / max(shot.rgb.shape[:2])
            inset = cv2.resize(shot.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
            if shot.point is not None:
                point = np.array([*shot.point, scene.landing_height])
                _cross(side, world.camera.project(point)[0])
                _cross(inset, camera.project(point)[0] * scale)
            picture = blank.copy()
            picture[:, :SIDE_PX] = side
            picture[INSET_TOP_PX:, SIDE_PX + MARGIN_PX :][: len(inset), : inset.shape[1]] = inset
            judged = outcomes[: simulation.score.throws]
            _write(picture, f'Caught {sum(judged)} of {len(judged)}', HEIGHT_PX - 48, scale=1.2)
            yield picture


def _blank(scene: Scene) -> np.ndarray:
    picture = np.full((HEIGHT_PX, WIDTH_PX, 3), CHART, np.uint8)
    _write(picture, 'What the network sees', INSET_TOP_PX - 20)
    legend_px = INSET_TOP_PX + INSET_PX * scene.frame_px[1] // max(scene.frame_px) + 44
    _cross(picture, np.array([SIDE_PX + MARGIN_PX + 8, legend_px - 8]))
    _write(picture, '  predicted landing point', legend_px, GREY)
    return picture


def _write(
    picture: np.ndarray, text: str, baseline_px: int, color: Color = WHITE, scale: float = 0.75
) -> None:
    origin = SIDE_PX + MARGIN_PX, baseline_px
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_DUPLEX, scale, color, 1, cv2.LINE_AA)


def _shadow(picture: np.ndarray, camera: Pinhole, ball: np.ndarray, radius: float) -> None:
    """On the floor under the ball, unless it would cover the ball."""
    if ball[2] < 2 * radius:
        return
    rim = complex(*ball[:2]) + radius * np.exp(1j * np.linspace(0, 2 * np.pi, 20))
    pixels = camera.project(np.column_stack([rim.real, rim.imag, 0 * rim.real]))[0]
    left, top = corner = np.maximum(pixels.min(axis=0), 0).astype(int)
    right, bottom = np.maximum(pixels.max(axis=0) + 2, 0).astype(int)
    if (area := picture[top:bottom, left:right]).size:
        shaded = area.copy()
        cv2.fillPoly(shaded, [fixed_point(pixels - corner)], BLACK, cv2.LINE_AA, SHIFT)
        area[:] = cv2.addWeighted(area, 0.65, shaded, 0.35, 0)


def _cross(picture: np.ndarray, pixel: np.ndarray) -> None:
    strokes = fixed_point(pixel - 0.5 + 7 * np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]]))
    for color, thickness in ((BLACK, 4), (WHITE, 2)):
        cv2.polylines(picture, list(strokes), False, color, thickness, cv2.LINE_AA, SHIFT)


def _ball_color(scene: Scene) -> list[int]:
    return [round(255 * part) for part in scene.ball.color]
