"""The picture that belongs to each row of a LeRobot episode."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from srl_common.errors import SrlError
from srl_data.sources.base import ImageFile
from srl_data.sources.lerobot.folder import EpisodeFiles, LeRobotFolder
from srl_data.sources.lerobot.parquet import Rows
from srl_data.sources.videos import Video, usual_rate_hz

# A frame is a row's if their times differ by less than this share of the time between rows.
MAX_OFFSET_PERIODS = 0.1
RATE_TOLERANCE = 0.01


class Match(NamedTuple):
    """By row, where its picture is, or NaN. `spare` counts the pictures that no row has."""

    places: np.ndarray
    spare: int = 0


class VideoCamera:
    """As in LeRobot, a row's picture is the frame that plays at its timestamp.

    A place is the time at which a frame plays in its file.
    """

    def __init__(self, key: str, rate_hz: float) -> None:
        self.key, self._rate_hz = key, rate_hz
        self._video: Video | None = None

    def match(self, episode: EpisodeFiles, stamps_s: np.ndarray) -> Match | None:
        """None if the episode has no video."""
        clip = episode.clips.get(self.key)
        if clip is None or not clip.path.is_file():
            return None
        played_s, tolerance_s = self._open(episode).played_s, MAX_OFFSET_PERIODS / self._rate_hz
        first, end = played_s.searchsorted(np.subtract([clip.start_s, clip.end_s], tolerance_s))
        if not len(played_s := played_s[first:end]):
            return None
        self._check_rate(played_s, episode)
        # Copying a video to another container can delay all its frames, and lose none.
        is_whole_file = clip.end_s == np.inf and len(played_s) == len(stamps_s)
        wanted_s = stamps_s + (played_s[0] - stamps_s[0] if is_whole_file else clip.start_s)
        nearest = np.minimum(played_s.searchsorted(wanted_s - tolerance_s), len(played_s) - 1)
        found = np.abs(played_s[nearest] - wanted_s) <= tolerance_s
        spare = len(played_s) - len(set(nearest[found]))
        return Match(np.where(found, played_s[nearest], np.nan), spare)

    def pictures(self, episode: EpisodeFiles, places: np.ndarray) -> Iterator[Any]:
        """Those at the rising `places`, None for one that is damaged."""
        with closing(self._open(episode).frames_from(places[0])) as frames:
            played_s, image = -np.inf, None
            for wanted_s in places:
                while played_s < wanted_s:
                    played_s, image = next(frames, (np.inf, None))
                yield image if played_s == wanted_s else None

    def _open(self, episode: EpisodeFiles) -> Video:
        path = episode.clips[self.key].path
        if self._video is None or self._video.path != path:
            self._video = Video(path)
        return self._video

    def _check_rate(self, played_s: np.ndarray, episode: EpisodeFiles) -> None:
        """At another rate, some frames would fall on the times of other frames' rows."""
        rate_hz = usual_rate_hz(played_s) or self._rate_hz
        multiple = rate_hz / self._rate_hz
        if abs(multiple - round(multiple)) > RATE_TOLERANCE * multiple or (
            round(multiple) > 1 and len(played_s) == episode.length
        ):
            raise SrlError(
                f'{episode.clips[self.key].path} plays at {rate_hz:.4g} Hz, and its rows come at '
                f'{self._rate_hz:g} Hz'
            )


class ImageCamera:
    """Each row holds an image file. A place is a row's number in its episode."""

    def __init__(self, key: str) -> None:
        self.key, self._rows = key, Rows([key])

    def match(self, episode: EpisodeFiles, stamps_s: np.ndarray) -> Match | None:
        """None if the episode's rows hold no image."""
        held = np.array([bool(file) for file in self._files(episode)])
        return Match(np.where(held, np.arange(len(held)), np.nan)) if held.any() else None

    def pictures(self, episode: EpisodeFiles, places: np.ndarray) -> Iterator[Any]:
        files = self._files(episode)
        return (ImageFile('image', np.frombuffer(files[int(row)], np.uint8)) for row in places)

    def _files(self, episode: EpisodeFiles) -> list[Any]:
        cells = self._rows.of(episode.data, episode.number)[self.key].to_pylist()
        return [cell.get('bytes') if isinstance(cell, dict) else None for cell in cells]


def open_camera(folder: LeRobotFolder, key: str) -> VideoCamera | ImageCamera:
    is_video = folder.features[key].dtype == 'video'
    return VideoCamera(key, folder.info.fps) if is_video else ImageCamera(key)
