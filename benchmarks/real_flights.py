"""`srl label` on real pictures: badminton rallies, and an apple that swings on a string.

Usage: real_flights.py [CLIP...]

SRL_SHUTTLECOCK is as for picture_sets.py, and SRL_SAMPLES holds video/redapple_480p.mov. The sheets
go to runs/real_flights. The clips' own labels are used only to score.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from common import RUNS, table
from picture_sets import SHUTTLECOCK

import srl

# The court's corners, clockwise from the far left: in metres, and model-labelled in each clip.
COURT_M = (-3.03, 6.68), (3.03, 6.68), (3.03, -6.68), (-3.03, -6.68)
ODENSE, BANGKOK = (456, 263, 826, 264, 983, 653, 298, 653), (441, 269, 843, 268, 979, 642, 305, 642)
CORNERS_PX = {
    '00001': (385, 344, 889, 345, 1008, 673, 271, 671),
    **dict.fromkeys(('00003', '00006', '00012', '00013'), ODENSE),
    **dict.fromkeys(('00004', '00007'), BANGKOK),
    '00005': (429, 385, 859, 383, 993, 663, 291, 666),
    '00009': (422, 370, 859, 370, 942, 677, 335, 677),
    '00011': (451, 284, 825, 284, 956, 654, 323, 657),
}
# The apple's video shows no floor, so one is made up: that of a level camera a metre above it.
MADE_UP_FLOOR = (220, 280, -1, 5), (420, 280, 1, 5), (487, 347, 1, 3), (153, 347, -1, 3)
SIZE_PX, RATE_HZ, ON_SHUTTLE_PX = (1280, 720), 30, 10


def outcome(name: str) -> dict[str, Any]:
    video = SHUTTLECOCK / 'raw_data2' / f'{name}.mp4'
    if name == 'apple':
        video, points = Path(os.environ['SRL_SAMPLES'], 'video', 'redapple_480p.mov'), MADE_UP_FLOOR
    else:
        points = np.hstack([np.reshape(CORNERS_PX[name], (4, 2)), COURT_M]).tolist()
    try:
        account = srl.label(video, RUNS / 'real_flights' / f'{name}.csv', True, floor_point=points)
    except srl.SrlError as error:
        return {'clip': name, 'throws': 0, 'what it says': str(error).replace(str(video), 'it')}
    track = np.loadtxt(video.with_suffix('.csv'), delimiter=',', skiprows=1)[:, 2:] * SIZE_PX
    throws = []
    for throw in json.loads(Path(account['flights']).read_text())['throws']:
        seen = np.array(throw['sightings'])
        misses_px = np.hypot(*(track[(seen[:, 0] * RATE_HZ).round().astype(int)] - seen[:, 2:]).T)
        share = (misses_px < ON_SHUTTLE_PX).mean()
        throws.append(f'lands at {throw["touchdown_s"]:.1f} s, {share:.0%} on the shuttle')
    left_out = [f'{len(times_s)}: {why}' for why, times_s in account['left_out_at_s'].items()]
    return {'clip': name, 'throws': len(throws), 'what it says': '; '.join(throws + left_out)}


if __name__ == '__main__':
    table([outcome(name) for name in sys.argv[1:] or [*sorted(CORNERS_PX), 'apple']])
