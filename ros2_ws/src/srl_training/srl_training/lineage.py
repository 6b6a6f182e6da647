"""Which frames a model has trained on, itself or through the models that it started from."""

import io

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_data.dataset.store import share_frames
from srl_encoder.model import TRAINED_FRAMES, ModelFolder

# Inside a model that was refitted on all its data: the model as it was tested.
TESTED = 'tested'


def listed_frames(model: ModelFolder) -> np.ndarray:
    """Their ids. Format 1 listed none."""
    if model.card.format_version == 1:
        return np.zeros(0, np.uint32)
    return np.load(io.BytesIO(model.read(TRAINED_FRAMES)), allow_pickle=False)


def trained_frames(model: ModelFolder, dataset: Dataset) -> np.ndarray:
    """By frame of `dataset`."""
    keys, unlisted = [source.key for source in dataset.sources], model.card.unlisted_sources
    seen = np.array([any(share_frames(key, known) for known in unlisted) for key in keys])
    seen = seen[dataset.source]
    # Format 1 held out every fifth episode, which can be found again only in the same order.
    if all(key == known for key, known in zip(keys, unlisted, strict=False)):
        seen[4::5] = False
    listed, episode = listed_frames(model), dataset.episode
    if not len(listed):
        return seen[episode]
    hits = np.isin(dataset.frame_ids, listed)
    # Among many ids, one in a long episode may match by chance. Training takes runs of frames.
    certain = np.bincount(episode, hits) >= np.minimum(np.diff(dataset.starts), 2)
    return seen[episode] | (hits & certain[episode])
