"""A model on every frame of a recording, as CSV."""

import csv
import io
from pathlib import Path
from typing import Any

from tqdm import tqdm

from srl_common.files import atomic_write, refuse_existing
from srl_data.sources.model_inputs import StreamChoice, open_inputs
from srl_encoder.encoder import Encoder


def predict_to_csv(
    encoder: Encoder, source: Path, choice: StreamChoice, out: Path, overwrite: bool
) -> dict[str, Any]:
    """One row for each frame. Its cells are empty where the live node would publish nothing."""
    refuse_existing(out, overwrite, [source, encoder.model.path])
    names = [*encoder.latent_names, *encoder.prediction_names]
    frames, predicted = 0, 0
    with open_inputs(source, encoder.card.task.window, choice) as inputs, atomic_write(out) as file:
        text = io.TextIOWrapper(file, encoding='utf-8', newline='')
        writer = csv.writer(text)
        writer.writerow(['stamp_s', *map(_as_text, names)])
        for stamp_s, pictures, sensors in tqdm(inputs, 'Predicting', disable=None, delay=1):
            cells = [''] * len(names)
            if pictures and (estimate := encoder.push(pictures, stamp_s, sensors or None)):
                values = [*estimate.latent, *encoder.prediction_values(estimate)]
                cells = [f'{value:.9g}' for value in values]
                predicted += 1
            writer.writerow([f'{stamp_s:.9f}', *cells])
            frames += 1
        text.detach()
    return {
        'frames': frames,
        'predicted': predicted,
        'broken_frames': inputs.broken_frames,
        'frames_without': dict(inputs.aligner.dropped),
    }


def _as_text(name: str) -> str:
    """Keeps a user's name from becoming a formula when the CSV is opened."""
    return f"'{name}" if name.lstrip().startswith(('=', '+', '-', '@')) else name
