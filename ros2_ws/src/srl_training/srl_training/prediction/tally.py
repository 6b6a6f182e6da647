"""How many frames got an estimate, and why the others did not."""

from collections import Counter
from typing import Any

import numpy as np

from srl_data.sources.videos import usual_rate_hz
from srl_encoder.alignment import Moment
from srl_encoder.encoder import Encoder, Status
from srl_encoder.window import MAX_HOLE, locate

FEW_SHARE = 0.5
# A target may well be away for most of a recording, as a ball is between throws.
FEW_WITH_TARGET_SHARE = 0.1
# Mistakes in a picture, each with the index that undoes it.
MISTAKES: dict[str, Any] = {
    'red and blue are swapped: give RGB, not BGR': np.s_[..., ::-1],
    'it is upside down: turn it': np.s_[::-1, ::-1],
    'it is flipped from top to bottom: flip it back': np.s_[::-1],
}
REMEDIES = {
    Status.UNFAMILIAR: 'use the camera, the view and the light of training, or train on this scene',
    Status.NO_TARGET: 'if there is one, train on footage like this',
    Status.UNSURE: 'train on footage like this',
    Status.NO_READING: 'check what the sensor publishes',
}


class Tally:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._stamps_s: list[float] = []
        self._statuses: Counter[Status] = Counter()
        self._unfamiliar: list[np.ndarray] = []

    def add(self, moment: Moment) -> None:
        """After the encoder has taken the moment, if it has pictures."""
        self._stamps_s.append(moment.stamp_s)
        if moment.pictures:
            self._statuses[self._encoder.status] += 1
            if self._encoder.status is Status.UNFAMILIAR:
                self._unfamiliar = self._encoder.frames

    def figures(self) -> dict[str, Any]:
        return {
            'frames': len(self._stamps_s),
            'predicted': self._statuses[Status.PREDICTING],
            'no_estimate': {
                status.value: count for status, count in self._failures().most_common()
            },
        }

    def why_few(self, unaligned: Counter[str]) -> str:
        """The commonest cause and its remedy; empty if most frames got an estimate."""
        frames, predicted = len(self._stamps_s), self._statuses[Status.PREDICTING]
        if predicted >= FEW_SHARE * frames:
            return ''
        causes = Counter({self._cause(status): n for status, n in self._failures().items()})
        for name, count in unaligned.items():
            causes[f'{name} has no sample near the stamp: check its rate and its clock'] = count
        cause, count = causes.most_common(1)[0]
        if cause == self._cause(Status.NO_TARGET) and predicted >= FEW_WITH_TARGET_SHARE * frames:
            return ''
        return f'Only {predicted} of {frames} frames got an estimate. In {count}, {cause}.'

    def _failures(self) -> Counter[Status]:
        return self._statuses - Counter({Status.PREDICTING: len(self._stamps_s)})

    def _cause(self, status: Status) -> str:
        if status is Status.NO_WINDOW:
            return self._why_no_window()
        for mistake, undo in MISTAKES.items() if status is Status.UNFAMILIAR else ():
            if self._encoder.is_familiar([frame[undo] for frame in self._unfamiliar]):
                return f'{status.value}, as if {mistake}'
        return f'{status.value}: {REMEDIES[status]}'

    def _why_no_window(self) -> str:
        window, stamps_s = self._encoder.card.task.window, self._stamps_s
        lack = f'there is no window of {window.frames} frames, {window.gap_s:g} s apart'
        rate_hz = usual_rate_hz(np.array(stamps_s))
        if rate_hz is None or np.ptp(stamps_s) < 2 * window.span_s:
            return f'{lack}: the recording lasts only {np.ptp(stamps_s):.2g} s'
        formed = sum(locate(stamps_s, end, window) is not None for end in range(len(stamps_s)))
        if formed >= FEW_SHARE * len(stamps_s):
            return f'{lack}: frames that gave no estimate keep interrupting it'
        needed_hz = 1 / (MAX_HOLE * window.gap_s)
        return (
            f'{lack}: the frames come at {rate_hz:.3g} Hz. Record steadily at {needed_hz:.3g} Hz '
            f'or more, or at a multiple of {1 / window.gap_s:.3g} Hz; if a video was filmed at '
            'another rate than it plays, give --rate-hz'
        )
