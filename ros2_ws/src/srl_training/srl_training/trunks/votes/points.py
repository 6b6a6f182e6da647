"""Trains votes on points in the picture. Crops make that as quick on large frames as on small."""

import numpy as np

from srl_data.dataset.windows import Windows
from srl_training.curves import Watch
from srl_training.network.network import Network
from srl_training.trunks.estimating import EstimatingFitter
from srl_training.trunks.votes import augmentation
from srl_training.trunks.votes.crops import Crops
from srl_training.trunks.votes.descent import Descent
from srl_training.trunks.votes.layers import PointReader, motion_channels

# The likely miss of a vote at the start and at the end, in working pixels.
FIRST_SCALE_PX, LAST_SCALE_PX = 6.0, 1.0
# The schedule's steps suit this many labelled pixels. More get more, up to a limit.
USUAL_PIXELS, MAX_STEPS_FACTOR = 1e8, 4
FURTHER_SHARE = 0.25
# From this share of the steps on, some crops lie where the network is most mistaken.
MINING_START = 0.4


class PointFitter(EstimatingFitter):
    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        start, problem = self.start() if attempt == 0 else None, self.problem
        network = self.new_network(start.trunks if start else self.config.layers(problem.window))
        train = problem.train[problem.train.present]
        self._train(network.trunks[0], train, 1, rng, self.watch_trunk(network, 0))
        self.fit_head(network, rng)
        return network

    def train_further(self, network: Network, windows: Windows, rng: np.random.Generator) -> None:
        self._train(network.trunks[0], windows, FURTHER_SHARE, rng)

    def _train(
        self,
        reader: PointReader,
        windows: Windows,
        share: float,
        rng: np.random.Generator,
        watch: Watch | None = None,
    ) -> None:
        schedule, camera = self.config.schedule, self.problem.window.cameras[0]
        pixels = len(windows) * camera.width_px * camera.height_px / reader.shrink**2
        steps = self.steps(
            schedule.steps * share * np.clip(pixels / USUAL_PIXELS, 1, MAX_STEPS_FACTOR)
        )
        scale, offset = camera.frame_from_source()
        points = windows.targets.reshape(len(windows), -1, 2) * scale + offset
        crops = Crops(self.problem.dataset, windows, (points + 0.5) / reader.shrink - 0.5, reader)
        channels, is_new = augmentation.in_light(motion_channels), share == 1
        descent = Descent(
            reader,
            lambda pictures, lights, *rest: reader.loss(channels(pictures, lights), *rest),
            watch,
        )
        descent.run(
            crops.batches(2 * schedule.batch_windows, steps, MINING_START * is_new, rng),
            steps,
            schedule.rate if is_new else schedule.rate / 2,
            (FIRST_SCALE_PX if is_new else 2 * LAST_SCALE_PX, LAST_SCALE_PX),
        )
