"""DeepLabCut's labelled pictures as a dataset of points, in which each picture is an episode."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.errors import SrlError
from srl_common.task import CAMERA, POINTS, Window
from srl_data.dataset import store
from srl_data.dataset.episode import StoredEpisode, labels_of
from srl_data.dataset.points import check_points, in_source_pixels
from srl_data.importing import keys
from srl_data.importing.preparing import digest, picture_account, write_source
from srl_data.importing.settings import EPISODE_OPTIONS, ImportSettings
from srl_data.importing.tasks import in_pairs, make_task
from srl_data.importing.windows import View, make_window, shared_bits
from srl_data.sources.deeplabcut import LabelledPictures
from srl_data.sources.pictures import read_picture
from srl_encoder.frames import crop_box, prepare_frame

OPTIONS = ('target', 'points', 'crop', 'size', *EPISODE_OPTIONS)
_STAMPS_S = np.zeros(1)


class _Picture(NamedTuple):
    number: int
    file: Path
    size: tuple[int, int]
    points: np.ndarray


class DeepLabCutImport:
    """Surveys at once. `plan` then gives it a `task`."""

    def __init__(self, path: Path, settings: ImportSettings) -> None:
        settings.refuse_others(OPTIONS, f"{path} holds DeepLabCut's labelled pictures")
        self._settings = settings
        self._source = source = LabelledPictures(path, settings.target)
        self._names = in_pairs(source.names)
        points = source.points[:, [*map(source.names.index, self._names)]]
        self._chosen = sorted(settings.chosen_episodes(range(len(points)), path))
        self._left_out: Counter[str] = Counter()
        self._pictures: list[_Picture] = []
        digests = {}
        for number in tqdm(self._chosen, 'Surveying', disable=None, delay=1):
            file, own = source.files[number], points[number : number + 1]
            if (rgb := self._usable(file, own)) is not None:
                self._pictures.append(_Picture(number, file, (rgb.shape[1], len(rgb)), own))
                digests[str(number)] = f'{digest(own)}-{digest(rgb)}'
        if not self._pictures:
            reasons = ', '.join(f'{count} {reason}' for reason, count in self._left_out.items())
            raise SrlError(f'nothing in {path} can be used: {reasons}')
        self.bits = [source.bits]
        self.sources = [keys.source_of_episodes('deeplabcut', path, digests)]

    def plan(self, bits: Sequence[int], held: Window | None) -> None:
        view = View(CAMERA, self._pictures[0].size, shared_bits(self.bits[0], bits[0]))
        window = make_window(self._settings, [view], [], held, POINTS, [_STAMPS_S])
        if window.frames > 1:
            raise SrlError(
                f'{self._source.path} holds single pictures, which cannot join windows of '
                f'{window.frames} frames: import it on its own'
            )
        self.task = make_task(window, POINTS, {'target': self._names}, (), self._settings)
        self._targets, camera = [], window.cameras[0]
        for number, file, size, points in self._pictures:
            try:
                crop_box(*size, camera)
            except SrlError:
                raise SrlError(
                    f'{file} (episode {number}) is {size[0]}×{size[1]}, another shape than the '
                    'first picture: import the folders of each shape into a dataset of their own'
                ) from None
            self._targets.append(in_source_pixels(points, [size], camera, str(file)))
        check_points(np.vstack(self._targets), str(self._source.path))

    def write(self, writer: store.DatasetWriter, sources: list[store.Source]) -> dict[str, Any]:
        lengths = write_source(writer, sources[0], len(self._pictures), self._episode)
        return {
            'episodes_chosen': len(self._chosen),
            **picture_account([self._pictures[0].size], self.task.window),
            'episodes_kept': len(lengths),
            'frames_kept': sum(lengths),
            'left_out': dict(self._left_out),
        }

    def _usable(self, file: Path, points: np.ndarray) -> np.ndarray | None:
        """The picture, or None if it is left out."""
        if not np.isfinite(points.reshape(-1, 2)).all(axis=1).any():
            reason = 'pictures with no point'
        elif not file.is_file():
            reason = 'labels whose picture is missing'
        else:
            try:
                return images.decode(read_picture(file))
            except images.BrokenFrame:
                reason = 'broken pictures'
        self._left_out[reason] += 1
        return None

    def _episode(self, place: int) -> StoredEpisode:
        picture, targets = self._pictures[place], self._targets[place]
        camera = self.task.window.cameras[0]
        frame = prepare_frame(images.decode(read_picture(picture.file), camera.bits), camera)
        labels = labels_of(targets, POINTS)
        return StoredEpisode(picture.number, _STAMPS_S, [frame[None]], targets, labels)
