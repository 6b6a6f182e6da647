"""The encoder node on a test episode of g1, with the model of footage.py, against `srl predict`."""

import tempfile
from pathlib import Path

from common import launch, node_against_predict
from picture_sets import FOLDER, FOOTAGE

with tempfile.TemporaryDirectory() as scratch:
    (video,) = FOOTAGE.glob('g1/videos/*/*/episode_000005.mp4')
    model, live = FOLDER / 'g1-model-0', Path(scratch, 'live')
    launch('replay', f'bag:={video}', f'model:={model}', f'record:={live}')
    print(node_against_predict(model, video, live))
