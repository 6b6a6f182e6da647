"""A dataset that is quick to learn."""

import numpy as np

import srl


def dots(path, target_of, episodes=150, **settings):
    """A green dot that drifts across 32×32 frames; `target_of` its place and velocity."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((32, 32))

    def episode():
        stamps_s = np.arange(6) * 0.3
        velocity = rng.uniform(-4, 4, 2)
        places = rng.uniform(10, 22, 2) + (stamps_s[:, None] - 0.75) * velocity
        cover = [np.clip(2.5 - np.hypot(columns - x, rows - y), 0, 1) for x, y in places]
        frames = (60 + np.array(cover)[..., None] * [-40, 170, -20]).astype(np.uint8)
        return stamps_s, frames, [target_of(place, velocity, rng) for place in places]

    return srl.Dataset.from_episodes(
        (episode() for _ in range(episodes)), path, size_px=32, **settings
    )
