"""Converts a model, checks the result in ONNX Runtime, and writes it."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime

from srl_common.errors import SrlError
from srl_common.files import atomic_write, refuse_existing
from srl_common.task import Camera
from srl_encoder.encoder import Encoder
from srl_encoder.model import HEAD, TRUNK
from srl_training.onnx_export.assembly import SENSORS, assemble
from srl_training.onnx_export.conversion import convert, shape_of, unsupported
from srl_training.onnx_export.metadata import metadata_of

CHECKED_WINDOWS, DISCS = 24, 12
# Where two cells of a heat map tie, rounding may pick either, so a few windows may differ.
AGREEING_SHARE = 0.8
# As a share of an output's size, without its offset. Rounding gives up to a fifth of this.
MAX_DIFFERENCE = 5e-3


def export_onnx(encoder: Encoder, out: Path, overwrite: bool) -> dict[str, Any]:
    if out.suffix.lower() != '.onnx':
        raise SrlError(f'cannot write {out}: name an .onnx file')
    folder = encoder.model.path
    refuse_existing(out, overwrite, [folder / TRUNK, folder / HEAD])
    model = assemble(encoder.card, convert(folder / TRUNK), convert(folder / HEAD))
    onnx.helper.set_model_props(model, metadata_of(encoder.card))
    content = model.SerializeToString()
    difference = checked_difference(content, encoder)
    with atomic_write(out) as file:
        file.write(content)
    return {
        'inputs': {value.name: shape_of(value) for value in model.graph.input},
        'outputs': {value.name: shape_of(value) for value in model.graph.output},
        'size_bytes': len(content),
        'relative_difference': difference,
    }


def checked_difference(content: bytes, encoder: Encoder) -> float:
    """How far ONNX Runtime is from the encoder on made-up windows. Too far is an error."""
    rng = np.random.default_rng(0)
    try:
        onnx.checker.check_model(content)
        session = onnxruntime.InferenceSession(content, providers=['CPUExecutionProvider'])
    except Exception as error:
        raise unsupported(encoder.model.path, error) from error
    names = [output.name for output in session.get_outputs()]
    results, expected = [], []
    for _ in range(CHECKED_WINDOWS):
        inputs = _made_up_inputs(encoder, rng)
        results.append(session.run(names, {name: each[None] for name, each in inputs.items()}))
        expected.append(_encoder_outputs(encoder, inputs))
    differences = []
    for name, ours in zip(names, zip(*results, strict=True), strict=True):
        theirs = np.array([each[name] for each in expected])
        offsets = encoder.card.target_offsets if name == 'prediction' else 0
        misses = np.abs(np.concatenate(ours) - offsets - theirs)
        sizes = np.abs(theirs) + (1 if name == 'confidence' else np.median(np.abs(theirs), axis=0))
        differences.append((misses / np.maximum(sizes, 1e-30)).max(axis=1))
    difference = float(np.quantile(np.max(differences, axis=0), AGREEING_SHARE, method='lower'))
    if not difference <= MAX_DIFFERENCE:
        raise SrlError(
            f'in ONNX Runtime, the outputs differ from those of {encoder.model.path} by '
            f'{difference:.2%}, so nothing was written: run it in LiteRT, or search again with '
            'another --trunk'
        )
    return difference


def _made_up_inputs(encoder: Encoder, rng: np.random.Generator) -> dict[str, np.ndarray]:
    window, scaling = encoder.card.task.window, encoder.card.sensor_scaling
    inputs = {
        f'camera_{index}': _moving_discs(camera, window.frames, rng)
        for index, camera in enumerate(window.cameras)
    }
    if window.sensors:
        shape = (window.frames, window.sensor_size)
        inputs[SENSORS] = rng.normal(scaling.centre, scaling.spread, shape)
    return inputs


def _moving_discs(camera: Camera, count: int, rng: np.random.Generator) -> np.ndarray:
    """Of many colours and sizes, so that whatever a trunk looks for, something is like it."""
    size = np.array([camera.width_px, camera.height_px])
    background = cv2.resize(rng.integers(80, 170, (8, 8, 3), np.uint8), size.tolist())
    frames = background + rng.integers(8, size=(count, *camera.shape), dtype=np.uint8)
    for _ in range(DISCS):
        place, step = rng.uniform(0, size), rng.normal(0, size / 30)
        color, radius_px = rng.choice([20, 130, 235], 3).tolist(), int(rng.integers(2, 7))
        for instant, frame in enumerate(frames):
            centre = (place + instant * step).astype(int).tolist()
            cv2.circle(frame, centre, radius_px, color, -1, cv2.LINE_AA)
    return frames


def _encoder_outputs(encoder: Encoder, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    window = encoder.card.task.window
    cameras = [frames for name, frames in inputs.items() if name != SENSORS]
    readings = inputs.get(SENSORS, np.zeros((window.frames, 0)))
    moments = zip(zip(*cameras, strict=True), readings, strict=True)
    return encoder.head(np.array([encoder.encode(*moment) for moment in moments]))
