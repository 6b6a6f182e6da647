"""Videos, datasets and small models for the timing benchmarks. They are kept in runs/."""

import sys
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import ROOT, RUNS, SEED, flight_frames

import srl
from srl_common.files import atomic_write

sys.path.append(str(ROOT / 'tests'))
from support import drawn, systems

FOLDER = RUNS / 'inputs'
RATE_HZ = 30
# About what phones and webcams spend.
BITS_A_PIXEL = 0.2
# Short training, for benchmarks in which a model's accuracy is of no account.
EFFORT = 0.1


@cache
def three_flights():
    return flight_frames(RATE_HZ, throws=3)


def enlarged(frames, width, height):
    """As a larger camera would give them, with sensor noise."""
    noises = np.random.default_rng(0).integers(0, 6, (7, height, width, 3), np.uint8)
    side = (width - height) // 2
    for frame, noise in zip(frames, cycle(noises)):
        square = cv2.resize(frame, (height, height))
        yield cv2.add(cv2.copyMakeBorder(square, 0, 0, side, side, cv2.BORDER_REFLECT), noise)


def h264_packets(frames, width, height):
    """One for each frame, from a keyframe on."""
    codec = av.CodecContext.create('libx264', 'w')
    codec.width, codec.height, codec.pix_fmt, codec.framerate = width, height, 'yuv420p', RATE_HZ
    codec.bit_rate = round(BITS_A_PIXEL * width * height * RATE_HZ)
    codec.options = {'preset': 'veryfast', 'bf': '0'}
    pictures = (av.VideoFrame.from_ndarray(rgb, 'rgb24') for rgb in enlarged(frames, width, height))
    packets = [packet for picture in pictures for packet in codec.encode(picture)]
    return [*packets, *codec.encode(None)]


def video(seconds: int, width: int, height: int) -> Path:
    """Three flights over and over, with a table of values beside it."""
    path = FOLDER / f'{width}x{height}-{seconds}.mp4'
    if path.is_file():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    packets = h264_packets(three_flights(), width, height)
    with atomic_write(path) as file, av.open(file, 'w', format='mp4') as container:
        stream = container.add_mux_stream('h264', RATE_HZ, width=width, height=height)
        for number, encoded in enumerate(islice(cycle(packets), RATE_HZ * seconds)):
            packet = av.Packet(bytes(encoded))
            packet.stream, packet.time_base = stream, encoded.time_base
            packet.pts = packet.dts = round(number / RATE_HZ / encoded.time_base)
            packet.is_keyframe = encoded.is_keyframe
            container.mux(packet)
    rows = (f'{time_s},{np.sin(time_s)}\n' for time_s in np.arange(10 * seconds) / 10)
    path.with_suffix('.csv').write_text('time_s,angle\n' + ''.join(rows))
    return path


def drawn_dataset(kind: str, count: int) -> Path:
    """So many episodes of `numbers`, `points`, `two cameras` or `no labels`."""
    path = FOLDER / f'{kind}-{count}'
    if (path / 'dataset.json').is_file():
        return path
    episodes, settings = drawn.episodes('red ball', count, SEED), {'gap_s': drawn.GAP_S}
    if kind == 'points':
        episodes = ((s, f, t[:, :2]) for s, f, t in drawn.episodes('six dots', count, SEED))
        settings['points'] = True
    elif kind == 'two cameras':
        episodes = ((s, {'left': f, 'right': f}, t) for s, f, t in episodes)
    elif kind == 'no labels':
        episodes = (srl.Episode(s, f) for s, f, _ in systems.episodes('pendulum', count, SEED))
        settings = {}
    return srl.Dataset.from_episodes(episodes, path, **settings).path


def small_model(kind: str, trunk: str | None) -> Path:
    path = FOLDER / f'{kind}-{trunk}-model'
    if not (path / 'model.json').is_file():
        srl.search(drawn_dataset(kind, 200), out=path, trunk=trunk, width=2, effort=EFFORT)
    return path
