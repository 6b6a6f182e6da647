"""A LeRobot dataset's metadata: its features, its episodes, and the files that hold them.

In v2 each episode has its own files. In v3 episodes share them, and the metadata says where in a
video each begins and ends.
"""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_data.sources.lerobot.features import Feature
from srl_data.sources.lerobot.parquet import Unreadable, read_parquet

INFO = 'meta/info.json'
VERSIONS = ('v2.', 'v3.')


class Info(Config):
    model_config = ConfigDict(extra='ignore')

    codebase_version: str
    fps: float = Field(gt=0)
    features: dict[str, Feature]
    data_path: str
    video_path: str | None = None
    chunks_size: int = Field(1000, gt=0)
    robot_type: str | None = None


class Clip(NamedTuple):
    """The part of a video file that shows one episode."""

    path: Path
    start_s: float = 0.0
    end_s: float = math.inf


class EpisodeFiles(NamedTuple):
    """`length` counts its rows. `clips` has one for each feature that is a video."""

    number: int
    length: int
    data: Path
    clips: dict[str, Clip]


def is_lerobot(path: Path) -> bool:
    return (path / INFO).is_file()


class LeRobotFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            values = json.loads((path / INFO).read_bytes())
            version = str(values['codebase_version'])
        except (ValueError, KeyError, TypeError) as error:
            raise SrlError(f'{path / INFO} is damaged (at {error}): copy it again') from None
        if not version.startswith(VERSIONS):
            raise SrlError(
                f'{path} is a LeRobot dataset of {version}, and srl reads v2 and v3: convert it'
            )
        if (storage := values.get('storage_format') or 'lerobot') != 'lerobot':
            raise SrlError(
                f"{path} is stored as {storage}, and srl reads only LeRobot's parquet and video "
                'files: use the dataset that it was converted from'
            )
        self.info = Info.parse(values, path / INFO)
        self.features = self.info.features

    def cameras(self, keys: Sequence[str]) -> list[str]:
        """The `keys`, checked, or else the only camera."""
        usable = [key for key, feature in self.features.items() if feature.is_camera]
        remedy = f'choose with --topic from: {", ".join(usable)}'
        if not usable:
            raise SrlError(f'{self.path} has no camera among: {", ".join(self.features)}')
        if not keys and len(usable) > 1:
            raise SrlError(f'{self.path} has several cameras; {remedy}')
        for key in keys:
            if key in self.features and self.features[key].is_depth:
                raise SrlError(f'{key} is a depth image, not a picture; {remedy}')
            if key not in usable:
                raise SrlError(f'{self.path} has no camera {key}; {remedy}')
        return list(keys or usable)

    @cached_property
    def episodes(self) -> list[EpisodeFiles]:
        """By rising number."""
        is_v2 = self.info.codebase_version.startswith('v2.')
        try:
            episodes = self._v2_episodes() if is_v2 else self._v3_episodes()
        except (ValueError, LookupError, TypeError, AttributeError, Unreadable) as error:
            raise SrlError(f'{self.path / "meta"} is damaged ({error}): copy it again') from None
        if not episodes:
            raise SrlError(f'{self.path / "meta"} lists no episodes: copy all of it')
        return sorted({each.number: each for each in episodes}.values())

    def _v2_episodes(self) -> list[EpisodeFiles]:
        lines = (self.path / 'meta/episodes.jsonl').read_bytes().splitlines()
        episodes = []
        for row in map(json.loads, filter(bytes.strip, lines)):
            number = row['episode_index']
            place = {'episode_index': number, 'episode_chunk': number // self.info.chunks_size}
            clips = {key: Clip(self._video(key, **place)) for key in self._video_keys}
            data = self.path / self.info.data_path.format(**place)
            episodes.append(EpisodeFiles(number, int(row['length']), data, clips))
        return episodes

    def _v3_episodes(self) -> list[EpisodeFiles]:
        def place(row: dict[str, Any], prefix: str) -> dict[str, int]:
            return {name: int(row[f'{prefix}/{name}']) for name in ('chunk_index', 'file_index')}

        episodes = []
        for path in sorted(self.path.glob('meta/episodes/*/[!.]*.parquet')):
            for row in read_parquet(path, lambda name: not name.startswith('stats/')).to_pylist():
                clips = {
                    key: Clip(
                        self._video(key, **place(row, f'videos/{key}')),
                        float(row[f'videos/{key}/from_timestamp']),
                        float(row[f'videos/{key}/to_timestamp']),
                    )
                    for key in self._video_keys
                    # A recording that was stopped early has episodes that were never encoded.
                    if row.get(f'videos/{key}/file_index') is not None
                }
                data = self.path / self.info.data_path.format(**place(row, 'data'))
                episodes.append(EpisodeFiles(row['episode_index'], int(row['length']), data, clips))
        return episodes

    @property
    def _video_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.dtype == 'video']

    def _video(self, key: str, **place: int) -> Path:
        if self.info.video_path is None:
            raise ValueError(f'{key} is a video, and there is no video_path')
        return self.path / self.info.video_path.format(video_key=key, **place)
