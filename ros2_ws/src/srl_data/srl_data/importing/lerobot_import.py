"""One LeRobot dataset, from its survey to the pieces of a dataset."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common.errors import SrlError
from srl_common.task import Sensor, Task, Window
from srl_data.dataset import store
from srl_data.dataset.episode import Label, StoredEpisode
from srl_data.importing import keys
from srl_data.importing.lerobot_survey import LeRobotSurvey, SurveyedEpisode
from srl_data.importing.preparing import (
    finish_source,
    missing_pieces,
    picture_account,
    prepared,
    whole_frames,
)
from srl_data.importing.settings import EPISODE_OPTIONS, ImportSettings
from srl_data.importing.track_labels import make_target
from srl_data.importing.windows import View, make_window
from srl_data.sources.lerobot.features import numeric_keys
from srl_data.sources.lerobot.folder import LeRobotFolder
from srl_encoder.frames import crop_box

OPTIONS = (
    *('topic', 'sensor', 'target', 'horizons_s', 'unit', 'units', 'frame_id'),
    *('crop', 'size', 'frames', 'gap_s', *EPISODE_OPTIONS),
)


class LeRobotImport:
    """Surveys at once. `plan` then gives it a `task`."""

    def __init__(self, path: Path, settings: ImportSettings) -> None:
        folder, self._settings = LeRobotFolder(path), settings
        if given := settings.given(n for n in type(settings).model_fields if n not in OPTIONS):
            raise SrlError(f'{path} is a LeRobot dataset: leave out {given}')
        if not settings.target:
            raise SrlError(
                f'{path} is a LeRobot dataset: choose with --target from: '
                f'{numeric_keys(folder.features)}'
            )
        self._survey = survey = LeRobotSurvey(folder, settings)
        self.bits = [16] * len(survey.cameras)
        episodes = {str(each.files.number): each.digest for each in survey.episodes}
        content = hashlib.sha256(' '.join(episodes.values()).encode()).hexdigest()[:16]
        source = store.Source(
            key=f'lerobot {content}', name=path.resolve().name, recipe={keys.EPISODES: episodes}
        )
        self.sources = [source]

    def plan(self, bits: Sequence[int], held: Window | None) -> None:
        survey, settings = self._survey, self._settings
        pairs = zip(survey.cameras, survey.episodes[0].sizes, strict=True)
        views = [View(camera.key, size) for camera, size in pairs]
        sensors = [
            Sensor.parse({'name': name, 'names': numbers.names}, name)
            for name, numbers in survey.sensors.items()
        ]
        window = make_window(settings, views, sensors, held)
        target = make_target(survey.target_names, settings.units, settings)
        self.task = Task(window=window, target=target)
        for episode in survey.episodes:
            # A picture of another shape is refused here, before anything is written.
            for size, camera in zip(episode.sizes, window.cameras, strict=True):
                crop_box(*size, camera)

    def write(self, writer: store.DatasetWriter, sources: list[store.Source]) -> dict[str, Any]:
        survey, source = self._survey, sources[0]
        todo = missing_pieces(writer, source, len(survey.episodes))
        for piece, part in tqdm(todo.items(), 'Importing', disable=None):
            episodes = (self._episode(survey.episodes[place]) for place in part)
            writer.write_piece(source, piece, (e for e in episodes if len(e.stamps_s)))
        lengths = finish_source(writer, source, len(survey.episodes))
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

    def _episode(self, episode: SurveyedEpisode) -> StoredEpisode:
        views = zip(self._survey.cameras, episode.places, self.task.window.cameras, strict=True)
        frames = [prepared(own.pictures(episode.files, at), camera) for own, at, camera in views]
        whole, pixels = whole_frames(zip(*frames, strict=True))
        targets = episode.targets[whole]
        return StoredEpisode(
            episode.files.number,
            episode.stamps_s[whole],
            pixels,
            targets,
            np.where(np.isfinite(targets).all(axis=1), Label.PRESENT, Label.UNKNOWN),
            sensors=episode.sensors[whole],
        )
