"""The first pass over a LeRobot dataset: each episode's labels, and where its pictures are."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.errors import SrlError
from srl_common.task import POINTS
from srl_data.dataset.episode import Label, labels_of
from srl_data.importing.preparing import digest
from srl_data.importing.sampling import targets_at
from srl_data.importing.series import Track
from srl_data.importing.settings import KINDS, ImportSettings
from srl_data.importing.tasks import in_pairs, refuse_copying, role_of
from srl_data.sources.lerobot.cameras import ImageCamera, VideoCamera, open_camera
from srl_data.sources.lerobot.features import Numbers, find_numbers
from srl_data.sources.lerobot.folder import EpisodeFiles, LeRobotFolder
from srl_data.sources.lerobot.parquet import Rows, Unreadable, numbers_in

# LeRobot's own tolerance for its timestamps, which are a frame's number over the rate in 32 bits.
ROUNDING_S = 1e-4
# A feature with this prefix is of the step's result, which the next row's picture shows.
NEXT = 'next.'


@dataclass(frozen=True)
class SurveyedEpisode:
    """The rows that can be used. `places` and `sizes` are by camera.

    `digest` is of its labels and of its first picture, which stay the same when LeRobot converts,
    merges or splits a dataset.
    """

    files: EpisodeFiles
    stamps_s: np.ndarray
    targets: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    sensors: np.ndarray
    places: list[np.ndarray]
    sizes: list[tuple[int, int]]
    digest: str


class _LeftOut(Exception):
    """Its text is the reason, as the account gives it."""


class LeRobotSurvey:
    """`left_out` counts by reason, and `losses` names the damaged files."""

    def __init__(self, folder: LeRobotFolder, settings: ImportSettings) -> None:
        self._folder, self._settings = folder, settings
        self.cameras = [open_camera(folder, key) for key in folder.cameras(settings.topic)]
        self._numbers = {
            kind: [find_numbers(folder.features, text) for text in getattr(settings, kind)]
            for kind in KINDS
        }
        self.sensors = {text: find_numbers(folder.features, text) for text in settings.sensor}
        self.names = {kind: _names(numbers) for kind, numbers in self._numbers.items()}
        self.role = role_of(self.names['target'], settings)
        targets = list(dict.fromkeys(self.names['target']))
        self.names['target'] = in_pairs(targets) if self.role == POINTS else targets
        refuse_copying(targets, _names([*self.sensors.values()]), settings)
        keys = [each.key for each in chain(*self._numbers.values(), self.sensors.values())]
        self._rows = Rows(['timestamp', *keys])
        self.left_out: Counter[str] = Counter()
        self.losses: list[str] = []
        self.episodes: list[SurveyedEpisode] = []
        chosen = settings.chosen_episodes([each.number for each in folder.episodes], folder.path)
        self.chosen = [episode for episode in folder.episodes if episode.number in chosen]
        for files in tqdm(self.chosen, 'Surveying', disable=None, delay=1):
            try:
                self.episodes.append(self._survey(files))
            except _LeftOut as reason:
                self.left_out[f'episodes {reason}'] += 1
            except SrlError as error:
                self.left_out['episodes with a file that cannot be used'] += 1
                self.losses += [str(error)] * (str(error) not in self.losses)
        if not self.episodes:
            reasons = ', '.join(f'{count} {reason}' for reason, count in (+self.left_out).items())
            causes = '; '.join([reasons, *self.losses[:1]])
            raise SrlError(f'nothing in {folder.path} can be used: {causes}')

    def _survey(self, files: EpisodeFiles) -> SurveyedEpisode:
        if not files.data.is_file() or not len(rows := self._rows.of(files.data, files.number)):
            raise _LeftOut('without rows')
        stamps_s = self._stamps_s(rows, files)
        places = [self._places(camera, files, stamps_s) for camera in self.cameras]
        seen = np.isfinite(places).all(axis=0)
        if not seen.any():
            raise _LeftOut('with no picture at the time of any row')
        sensors = self._values(rows, [*self.sensors.values()])
        usable = seen & np.isfinite(sensors).all(axis=1)
        if not usable.any():
            raise _LeftOut('in which a sensor is NaN throughout')
        values, actions, rewards = (self._values(rows, self._numbers[kind]) for kind in KINDS)
        if any(each.key.startswith(NEXT) for each in self._numbers['reward']):
            rewards = np.pad(rewards[:-1], ((1, 0), (0, 0)), constant_values=np.nan)
        tracks = [Track(_names(self._numbers['target']), stamps_s, values)] if values.size else []
        targets = targets_at(stamps_s, tracks, self.names['target'], self._settings)[usable]
        known = labels_of(targets, self.role) == Label.PRESENT
        if not known.any():
            raise _LeftOut('whose target is NaN, or that are shorter than the horizon')
        places = [each[usable] for each in places]
        firsts = [_first(*pair, files) for pair in zip(self.cameras, places, strict=True)]
        self.left_out['rows with no picture at their time'] += int((~seen).sum())
        self.left_out['frames at which a sensor is NaN'] += int((seen & ~usable).sum())
        self.left_out['frames with no target near their stamp'] += int((~known).sum())
        return SurveyedEpisode(
            files,
            # Counted from its start, an episode never seems to continue the one before.
            stamps_s[usable] - stamps_s[0],
            targets,
            actions[usable],
            rewards[usable],
            sensors[usable],
            places,
            [(first.shape[1], first.shape[0]) for first in firsts],
            f'{digest(stamps_s, values, actions)}-{digest(firsts[0])}',
        )

    def _stamps_s(self, rows: Any, files: EpisodeFiles) -> np.ndarray:
        stored_s, rate_hz = numbers_in(rows, 'timestamp', 1)[:, 0], self._folder.info.fps
        if not np.isfinite(stored_s).all() or (np.diff(stored_s) <= ROUNDING_S).any():
            raise Unreadable(
                f'the timestamps of episode {files.number} in {files.data} do not rise'
            )
        exact_s = np.round(stored_s * rate_hz) / rate_hz
        return np.where(np.abs(exact_s - stored_s) < ROUNDING_S / 2, exact_s, stored_s)

    def _places(
        self, camera: VideoCamera | ImageCamera, files: EpisodeFiles, stamps_s: np.ndarray
    ) -> np.ndarray:
        if (match := camera.match(files, stamps_s)) is None:
            raise _LeftOut(f'without {"a video" if isinstance(camera, VideoCamera) else "images"}')
        self.left_out['video frames with no row at their time'] += match.spare
        return match.places

    def _values(self, rows: Any, chosen: Sequence[Numbers]) -> np.ndarray:
        features = self._folder.features
        columns = [numbers_in(rows, key, features[key].size)[:, at] for key, at, _ in chosen]
        return np.hstack([np.zeros((len(rows), 0)), *columns])


def _names(chosen: Sequence[Numbers]) -> list[str]:
    return [name for numbers in chosen for name in numbers.names]


def _first(
    camera: VideoCamera | ImageCamera, places: np.ndarray, files: EpisodeFiles
) -> np.ndarray:
    """The first whole picture, in RGB."""
    for image in filter(None, camera.pictures(files, places)):
        with suppress(images.BrokenFrame):
            return images.decode(image)
    raise _LeftOut('whose frames are all broken')
