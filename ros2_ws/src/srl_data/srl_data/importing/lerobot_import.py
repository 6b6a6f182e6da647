"""One LeRobot dataset, from its survey to the pieces of a dataset."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.task import POINTS, Sensor, Window
from srl_data.dataset import store
from srl_data.dataset.episode import StoredEpisode, labels_of
from srl_data.dataset.points import check_points, in_source_pixels
from srl_data.importing import keys
from srl_data.importing.lerobot_survey import LeRobotSurvey
from srl_data.importing.preparing import (
    picture_account,
    prepared,
    whole_frames,
    write_source,
)
from srl_data.importing.settings import EPISODE_OPTIONS, KINDS, ImportSettings
from srl_data.importing.tasks import make_task
from srl_data.importing.windows import View, make_window
from srl_data.sources.lerobot.folder import LeRobotFolder
from srl_encoder.frames import crop_box

OPTIONS = (
    *('topic', 'sensor', *KINDS, 'points', 'horizons_s', 'unit', 'units', 'frame_id'),
    *('crop', 'size', 'frames', 'gap_s', *EPISODE_OPTIONS),
)


class LeRobotImport:
    """Surveys at once. `plan` then gives it a `task`."""

    def __init__(self, path: Path, settings: ImportSettings) -> None:
        folder, self._settings = LeRobotFolder(path), settings
        settings.refuse_others(OPTIONS, f'{path} is a LeRobot dataset')
        self._survey = survey = LeRobotSurvey(folder, settings)
        self.bits = [16] * len(survey.cameras)
        episodes = {str(each.files.number): each.digest for each in survey.episodes}
        self.sources = [keys.source_of_episodes('lerobot', path, episodes)]

    def plan(self, bits: Sequence[int], held: Window | None) -> None:
        survey, settings = self._survey, self._settings
        pairs = zip(survey.cameras, survey.episodes[0].sizes, strict=True)
        views = [View(camera.key, size) for camera, size in pairs]
        sensors = [
            Sensor.parse({'name': name, 'names': numbers.names}, name)
            for name, numbers in survey.sensors.items()
        ]
        episodes_s = (episode.stamps_s for episode in survey.episodes)
        window = make_window(settings, views, sensors, held, survey.role, episodes_s)
        self.task = make_task(window, survey.role, survey.names, settings.units, settings)
        for episode in survey.episodes:
            # A picture of another shape is refused here, before anything is written.
            for size, camera in zip(episode.sizes, window.cameras, strict=True):
                crop_box(*size, camera)
        self._targets = [episode.targets for episode in survey.episodes]
        if survey.role == POINTS:
            self._targets = [
                in_source_pixels(e.targets, e.sizes[:1], window.cameras[0], str(e.files.data))
                for e in survey.episodes
            ]
            check_points(np.vstack(self._targets), self.sources[0].name)

    def write(self, writer: store.DatasetWriter, sources: list[store.Source]) -> dict[str, Any]:
        survey = self._survey
        lengths = write_source(writer, sources[0], len(survey.episodes), self._episode)
        planned = sum(len(episode.stamps_s) for episode in survey.episodes)
        broken = {
            'episodes whose frames are all broken': len(survey.episodes) - len(lengths),
            'broken frames': planned - sum(lengths),
        }
        return {
            'episodes_chosen': len(survey.chosen),
            **picture_account(survey.episodes[0].sizes, self.task.window),
            'episodes_kept': len(lengths),
            'frames_kept': sum(lengths),
            'left_out': dict(survey.left_out + Counter(broken)),
            'losses': survey.losses,
        }

    def _episode(self, place: int) -> StoredEpisode:
        task, episode = self.task, self._survey.episodes[place]
        views = zip(self._survey.cameras, episode.places, task.window.cameras, strict=True)
        frames = [prepared(own.pictures(episode.files, at), camera) for own, at, camera in views]
        whole, pixels = whole_frames(zip(*frames, strict=True))
        targets = self._targets[place][whole]
        return StoredEpisode(
            episode.files.number,
            episode.stamps_s[whole],
            pixels,
            targets,
            labels_of(targets, task.target.role),
            actions=episode.actions[whole] if task.action_names else None,
            rewards=episode.rewards[whole, 0] if task.has_rewards else None,
            sensors=episode.sensors[whole],
        )
