"""Pictures and clips of what the camera sees, with the prediction drawn on them."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from PIL import Image

from srl_common.errors import SrlError
from srl_common.files import atomic_write, claim_folder
from srl_common.images import decode
from srl_common.stamps import to_seconds
from srl_data.sources.bags import Bag
from srl_sim.camera import Pinhole
from srl_sim.scene import Scene
from srl_sim.simulation import Simulation
from srl_sim.world import World
from srl_tasks.catching import closed_loop
from srl_tasks.catching.generate import share_out_of_view
from srl_tasks.catching.pairing import check_model

CLIP_PX = 384
PREVIEW_THROWS = 4


def preview(scene: Scene, seed: int, out: Path, overwrite: bool) -> dict[str, Any]:
    """The picture has a row for each of a few throws, with frames from release to touchdown."""
    picture, clip = out / 'preview.png', out / 'preview.mp4'
    claim_folder(out, {'scene': scene.model_dump(), 'seed': seed}, overwrite)
    frames: list[np.ndarray] = []
    rows = []
    with World(scene) as world:
        simulation = Simulation(world, seed, PREVIEW_THROWS, wander=True)
        while not simulation.finished:
            tick = simulation.step()
            frames.append(world.render())
            if tick.release:
                released = len(frames) - 1
            if tick.touchdown:
                shown = np.linspace(released, len(frames) - 1, 8).astype(int)
                rows.append(np.hstack([frames[index] for index in shown]))
    with atomic_write(picture) as file:
        Image.fromarray(np.vstack(rows)).save(file, 'PNG')
    write_clip(map(_enlarge, frames), scene.camera.rate_hz, clip)
    return {'picture': str(picture), 'clip': str(clip), 'out_of_view': share_out_of_view(scene)}


def film_closed_loop(scene: Scene, model: str, seed: int, throws: int, path: Path) -> None:
    check_model(model, scene)
    frames = []

    def watch(rgb: np.ndarray, point: np.ndarray | None) -> None:
        frames.append(_annotate(scene, rgb, point))

    closed_loop.run(scene, model, 'model', seed, 0, throws, watch)
    write_clip(frames, scene.camera.rate_hz, path)


def film_bag(scene: Scene, bag_path: Path, path: Path) -> None:
    """The frames that `catch_sim` recorded, with the landing points that the encoder published."""
    with Bag(bag_path) as bag:
        points = {
            to_seconds(message.header.stamp): np.array([message.point.x, message.point.y])
            for _, _, message in bag.messages(['/landing_point'])
        }

        def frames() -> Iterator[np.ndarray]:
            for _, _, image in bag.messages(['/camera/image_raw']):
                yield _annotate(scene, decode(image), points.get(to_seconds(image.header.stamp)))

        write_clip(frames(), scene.camera.rate_hz, path)


def write_clip(frames: Iterable[np.ndarray], rate_hz: float, path: Path) -> None:
    if path.suffix.lower() not in ('.mp4', '.gif'):
        raise SrlError(f'cannot write {path}: name an .mp4 or a .gif file')
    with atomic_write(path) as file:
        if path.suffix.lower() == '.gif':
            first, *rest = (Image.fromarray(frame) for frame in frames)
            first.save(
                file, 'GIF', save_all=True, append_images=rest, duration=1e3 / rate_hz, loop=0
            )
            return
        with av.open(file, 'w', format='mp4') as container:
            stream: Any = container.add_stream(
                'h264', rate=Fraction(rate_hz).limit_denominator(1001)
            )
            stream.width = stream.height = CLIP_PX
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, 'rgb24')))
            container.mux(stream.encode())


def _enlarge(rgb: np.ndarray) -> np.ndarray:
    return cv2.resize(rgb, (CLIP_PX, CLIP_PX), interpolation=cv2.INTER_NEAREST)


def _annotate(scene: Scene, rgb: np.ndarray, point: np.ndarray | None) -> np.ndarray:
    picture = _enlarge(rgb)
    if point is not None:
        pixel = Pinhole(scene).project(np.array([*point, scene.ball.radius]))[0]
        centre = [math.floor(value) for value in pixel * CLIP_PX / len(rgb)]
        for color, thickness in (((0, 0, 0), 4), ((255, 255, 255), 2)):
            cv2.drawMarker(picture, centre, color, cv2.MARKER_TILTED_CROSS, 12, thickness)
    return picture
