"""Reads the weights of format 1, which were stored by their position."""

from typing import Any

import numpy as np

from srl_training.network.network import Network


def upgrade_architecture(old: dict[str, Any]) -> dict[str, Any]:
    window, is_paper = old['window'], old['preset'] == 'paper'
    camera = {'width_px': window['size_px'], 'height_px': window['size_px']}
    config = {'compact': [old['compact']], 'deep_patches': old.get('deep_gauges', False)}
    return {
        'trunk': {'name': 'paper'} if is_paper else {'name': 'keypoints', 'config': config},
        'window': {'frames': window['frames'], 'gap_s': window['gap_s'], 'cameras': [camera]},
        'fusion': 'concatenation' if is_paper else 'differences',
    } | {key: old[key] for key in ('target_size', 'width', 'decoder')}


def name_weights(saved: Any, network: Network, error_scales: tuple[float, ...]) -> dict[str, Any]:
    """They predicted a standardised target in its scaled form, and always had one extra output."""
    names = [
        name
        for part in ('trunk', 'target_centre', 'target_scale', 'calibration', *_HEAD_PARTS)
        for name in ('target_centre', *network.weights)
        if name.startswith(part)
    ]
    arrays = {name: saved[f'arr_{index}'] for index, name in enumerate(names)}
    scales = np.ones(network.architecture.target_size) * (error_scales or 1)
    for name in ('target_centre', 'target_scale'):
        arrays[name] = arrays[name] * scales
    for name in () if network.architecture.extras else names[-2:]:
        arrays[name] = np.delete(arrays[name], 1, axis=-1)
    return arrays


_HEAD_PARTS = ('fusion', 'state', 'decoder', 'side')
