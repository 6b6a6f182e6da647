"""Reads what format 1 stored as today's records.

It had one square camera, and graphs whose outputs lay side by side in one vector.
"""

import re
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from srl_encoder.landing import LANDING, TIME_TO_TOUCHDOWN


def upgrade_task(old: dict[str, Any]) -> dict[str, Any]:
    window, target = dict(old['window']), dict(old['target'])
    size_px, crop = window.pop('size_px'), window.pop('crop')
    window['cameras'] = [{'width_px': size_px, 'height_px': size_px, 'crop': crop}]
    target.pop('scales', None)
    landing = target.pop('landing')
    horizons = (re.search(r'\+([\d.]+)s$', name) for name in target['names'])
    target['horizon_s'] = max((float(found[1]) for found in horizons if found), default=0)
    target['role'] = LANDING if landing else ''
    task = {'window': window, 'target': target, 'withholds_unsure': landing}
    # Of the other targets, only the simulator's path was of a ball in flight.
    if landing or (target['frame_id'] == 'field' and target['names'][0] == 'x+0.1s'):
        task |= {'augmentations': ['jumps', 'other_motions', 'occlusions'], 'always_moves': True}
    if old['scored_lead_s'] is not None:
        task['extras'] = [{'name': TIME_TO_TOUCHDOWN, 'minimum': 0}]
        task['scored_at'] = {'extra': TIME_TO_TOUCHDOWN, 'value_s': old['scored_lead_s']}
    return task


def upgrade_card(old: dict[str, Any]) -> dict[str, Any]:
    card, target = dict(old), old['task']['target']
    card['task'] = upgrade_task(old['task'])
    card['trunk'] = {'name': {'fast': 'keypoints', 'paper': 'paper'}[card.pop('preset')]}
    card['error_scales'] = target.get('scales', [])
    card['target_offsets'] = [0] * len(target['names'])
    card['usual_pictures'] = [card.pop('looks')]
    card['unlisted_sources'] = old['trained_on']
    return card


def name_outputs(packed: np.ndarray, target_size: int) -> dict[str, np.ndarray]:
    ends = pairwise(accumulate([0, 1, 1, target_size, target_size, target_size, len(packed)]))
    names = ('confidence', 'extra_0', 'prediction', 'sigma', 'shared', 'state')
    return {name: packed[start:stop] for name, (start, stop) in zip(names, ends, strict=True)}
