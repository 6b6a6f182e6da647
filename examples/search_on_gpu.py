"""Find a task's smallest state on a plain GPU host: no ROS, no simulator, no screen.

    pip install '.[paper]' 'tensorflow[and-cuda]'
    python examples/search_on_gpu.py [--preset fast]

Without a GPU it runs on the processor. Put your own frames and targets in `episodes`.
"""

import argparse
from pathlib import Path

import numpy as np

import srl

SIZE_PX = 64


def episodes(count):
    """A bob on a spring. The target is its place and speed, now and at two later times."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((SIZE_PX, SIZE_PX))
    stamps_s = np.arange(8) * 0.2
    for _ in range(count):
        reach_px = rng.uniform(5, 25)
        phase = rng.uniform(0, 2 * np.pi) + 3 * (stamps_s[:, None] + [0, 0.2, 0.4])
        places_px, speeds = reach_px * np.cos(phase), -3 * reach_px * np.sin(phase)
        cover = [np.clip(3 - np.hypot(columns - 32 - x, rows - 32), 0, 1) for x in places_px[:, 0]]
        frames = (60 + np.array(cover)[..., None] * [180, 90, -40]).astype(np.uint8)
        yield stamps_s, frames, np.hstack([places_px, speeds])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--preset', choices=['paper', 'fast'], default='paper')
    parser.add_argument('--weights', help="a folder with the paper preset's ImageNet weights")
    parser.add_argument('--out', type=Path, default=Path('runs/spring'))
    options = parser.parse_args()

    dataset = srl.Dataset.from_episodes(
        episodes(400),
        options.out / 'data',
        gap_s=0.2,
        size_px=SIZE_PX,
        names=[f'{what}+{ahead_s}s' for what in ('x', 'speed') for ahead_s in (0, 0.2, 0.4)],
        units=['px'] * 3 + ['px/s'] * 3,
        overwrite=True,
    )
    settings = {'preset': options.preset} | (
        {'weights': options.weights} if options.weights else {}
    )
    result = srl.search(dataset, 1.0, options.out / 'model', overwrite=True, **settings)
    print(result.table())
    result.plot().savefig(options.out / 'widths.png')

    encoder = srl.Encoder.load(result.model)
    stamps_s, frames, targets = next(episodes(1))
    for stamp_s, frame in zip(stamps_s, frames, strict=True):
        estimate = encoder.push(frame, stamp_s)
    print('state', estimate.latent, 'predicts', estimate.prediction, 'for', targets[-1], sep='\n')


if __name__ == '__main__':
    main()
