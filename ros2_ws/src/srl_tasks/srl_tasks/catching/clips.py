"""Writes clips, and the preview of a scene."""

import itertools
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import cv2
import numpy as np
from PIL import Image

from srl_common.errors import SrlError
from srl_common.files import atomic_write, claim_folder
from srl_sim.scene import Scene
from srl_sim.simulation import Simulation
from srl_sim.world import World
from srl_tasks.catching.generate import share_out_of_view
from srl_training.prediction.outputs import H264_OPTIONS

CLIP_PX = 384
PREVIEW_THROWS = 4
# A GIF has half the width and height, and about this rate. Its times are in hundredths of a second.
GIF_RATE_HZ = 15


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


def check_clip_name(path: Path) -> None:
    if path.suffix.lower() not in ('.mp4', '.gif'):
        raise SrlError(f'cannot write {path}: name an .mp4 or a .gif file')


def write_clip(frames: Iterable[np.ndarray], rate_hz: float, path: Path) -> None:
    check_clip_name(path)
    with atomic_write(path) as file:
        (_write_gif if path.suffix.lower() == '.gif' else _write_mp4)(frames, rate_hz, file)


def _write_mp4(frames: Iterable[np.ndarray], rate_hz: float, file: IO[bytes]) -> None:
    with av.open(file, 'w', format='mp4') as container:
        rate = Fraction(rate_hz).limit_denominator(1001)
        stream: Any = container.add_stream('h264', rate, H264_OPTIONS)
        for number, frame in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, 'rgb24')))
        container.mux(stream.encode())


def _write_gif(frames: Iterable[np.ndarray], rate_hz: float, file: IO[bytes]) -> None:
    """All frames share a palette, so that only what changes is stored."""
    step = max(round(rate_hz / GIF_RATE_HZ), 1)
    small = [Image.fromarray(frame).reduce(2) for frame in itertools.islice(frames, 0, None, step)]
    samples = Image.fromarray(
        np.vstack([np.asarray(each) for each in small[:: len(small) // 12 + 1]])
    )
    palette = samples.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in small)
    ends_ms = 10 * np.round(np.arange(len(small) + 1) * 100 * step / rate_hz)
    durations_ms = np.diff(ends_ms).tolist()
    first.save(file, 'GIF', save_all=True, append_images=rest, duration=durations_ms, loop=0)


def _enlarge(rgb: np.ndarray) -> np.ndarray:
    """To even sides, as H.264 needs."""
    scale = CLIP_PX / min(rgb.shape[:2])
    size = [2 * round(scale * side / 2) for side in rgb.shape[1::-1]]
    return cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST)
