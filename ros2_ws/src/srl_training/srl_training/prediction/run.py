"""Reading, preparing and predicting, each on a thread of its own."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common.files import atomic_write, refuse_existing
from srl_common.task import Camera, Window
from srl_data.sources.model_inputs import StreamChoice, open_inputs
from srl_encoder.alignment import Moment
from srl_encoder.encoder import Encoder
from srl_encoder.frames import halving, prepare_frame
from srl_training.prediction.outputs import Table, output_for
from srl_training.prediction.tally import Tally

FRAMES_AHEAD = 8

logger = logging.getLogger(__name__)


def predict(
    encoder: Encoder, source: Path, choice: StreamChoice, out: Path, overwrite: bool
) -> dict[str, Any]:
    """There is an estimate wherever the live node would publish one."""
    output, window = output_for(out, encoder), encoder.card.task.window
    refuse_existing(out, overwrite, [source, encoder.model.path])
    tally = Tally(encoder)
    # A table holds what the node would publish. A video shows the pictures whole.
    halved = [halving(encoder.card, each) for each in window.cameras if isinstance(output, Table)]

    def answer(prepared: tuple[Moment, dict[str, np.ndarray]]) -> Any:
        moment, frames = prepared
        estimate = encoder.push(frames, moment.stamp_s, moment.sensors or None) if frames else None
        tally.add(moment)
        return output.render(moment, estimate)

    with open_inputs(source, window, choice, halved) as inputs, atomic_write(out) as file:
        moments = tqdm(inputs, 'Predicting', disable=None, delay=1)
        prepared = _in_background(partial(_with_frames, window), moments)
        with closing(prepared), closing(_in_background(answer, prepared)) as answers:
            output.write(answers, file)
    dropped = inputs.aligner.dropped
    if why := tally.why_few(dropped):
        logger.warning('%s', why)
    return tally.figures() | {
        'broken_frames': inputs.broken_frames,
        'frames_without': dict(dropped),
    }


def _with_frames(window: Window, moment: Moment) -> tuple[Moment, dict[str, np.ndarray]]:
    """Shrinking a picture takes longer than the network does, so it is done ahead."""
    frames = dict(moment.pictures)
    for camera in filter(_tells_frames_from_pictures, window.cameras) if frames else ():
        frames[camera.name] = prepare_frame(frames[camera.name], camera)
    return moment, frames


def _tells_frames_from_pictures(camera: Camera) -> bool:
    """By their size. Otherwise the encoder would crop a prepared frame again."""
    crop = camera.crop
    return not crop or (crop.source_height, crop.source_width) != camera.shape[:2]


def _in_background[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """`map`, on another thread. `Executor.map` would first read all items into memory."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(1) as thread:
        for item in items:
            waiting.append(thread.submit(function, item))
            if len(waiting) > FRAMES_AHEAD:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
