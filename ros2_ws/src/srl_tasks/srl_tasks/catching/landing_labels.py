"""Landing points from a touchdown topic, from motion capture or from a CSV, and their episodes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from srl_common.errors import SrlError
from srl_common.task import Task, Window
from srl_data.dataset.episode import Label
from srl_data.importing.labelling import Cut, Labeller
from srl_data.importing.settings import ImportSettings
from srl_data.importing.survey import Run, Survey
from srl_data.sources.fields import POSITION_FIELDS, position_in
from srl_data.sources.recordings import BagRecording, Recording
from srl_encoder.window import locate
from srl_tasks.catching.label_file import LabelFile
from srl_tasks.catching.mocap import Toss, cut_throws
from srl_tasks.catching.task import landing_task

# Frames this long before a release and after a touchdown are kept, as examples of no flight.
MARGIN_S = 1.0
MAX_FLIGHT_S = 60.0


class LandingLabeller(Labeller):
    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        super().__init__(recording, settings)
        self._file = self._poses = self._touchdowns = self._releases = None
        if settings.labels:
            self._file = LabelFile(settings.labels, settings.floor_point, settings.clock_offset_s)
        elif settings.pose_topic:
            self._poses = self._topic(settings.pose_topic, '')
        else:
            self._touchdowns = self._topic(settings.touchdown_topic, 'touchdown')
            if self._touchdowns is None:
                raise SrlError(
                    f'{recording.path} has no touchdown topic: give the labels with '
                    '--touchdown-topic, --pose-topic, --labels, --values or --target'
                )
        self._odometry: list[str] = []
        if isinstance(recording, BagRecording):
            self._releases = self._topic(settings.release_topic, 'release')
            self._odometry = [name for name in self.bag.of_kind('Odometry') if name != self._poses]
        for topic in (self._poses, self._touchdowns, self._releases, *self._odometry):
            if topic:
                self.readers[topic] = position_in

    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[Cut]]:
        by_run = [self._tosses(survey, number) for number in range(len(survey.runs))]
        self._check_times(survey, [toss for tosses in by_run for toss in tosses])
        cuts = [self._episodes(*pair, window) for pair in zip(survey.runs, by_run, strict=True)]
        if not self.settings.allow_chasing:
            for topic in self._odometry:
                self._refuse_chasing(survey, topic, cuts)
        labels = survey.series.get(self._poses or self._touchdowns or '')
        frame_id = self.settings.frame_id or (labels and labels.frame_id) or 'field'
        unit = self.settings.unit or (self._file and self._file.unit) or 'u'
        task = landing_task(window, unit, frame_id, self.settings.scored_lead_s)
        kept = [cut for run in cuts for cut in run if self.chosen(cut.stamps_s, survey).all()]
        self.left_out['throws outside --start-s and --end-s'] += sum(map(len, cuts)) - len(kept)
        return task, kept

    def pixel_of(self, target: np.ndarray) -> Any:
        return self._file and self._file.pixel_of(target)

    def _topic(self, name: str | None, usual_name: str) -> str | None:
        candidates = self.bag.of_kind(*POSITION_FIELDS)
        if name is None:
            usual = [topic for topic in candidates if topic.rpartition('/')[2] == usual_name]
            if len(usual) > 1:
                raise SrlError(f'choose with --{usual_name}-topic from: {", ".join(usual)}')
            return usual[0] if usual else None
        if (topic := self.bag.find(name)) not in candidates:
            raise SrlError(
                f'{self.recording.path} has no points or poses on {name}: '
                f'choose from {", ".join(candidates) or "none"}'
            )
        return topic

    def _tosses(self, survey: Survey, run: int) -> list[Toss]:
        """The throws of one run in order, those without a label too."""
        offset_s = self.settings.clock_offset_s
        if self._poses:
            track = survey.series[self._poses].during(run, offset_s)
            return cut_throws(*track, self.settings.touchdown_z)
        if self._file:
            times_s = {row: toss.touchdown_s for row, toss in self._file.tosses.items()}
            self.check_rows(self._file.path, times_s, survey, (0, MARGIN_S))
            tosses = sorted(self._file.tosses.values(), key=lambda toss: toss.touchdown_s)
        else:
            stamps_s, points = survey.series[self._touchdowns or ''].during(run, offset_s)
            tosses = [
                Toss(np.nan, at_s, x, y) for at_s, (x, y, _) in zip(stamps_s, points, strict=True)
            ]
        if self._releases is None:
            return tosses
        return _with_releases(tosses, survey.series[self._releases].during(run, offset_s)[0])

    def _check_times(self, survey: Survey, tosses: list[Toss]) -> None:
        times_s = np.array([toss.touchdown_s for toss in tosses if math.isfinite(toss.touchdown_s)])
        if not len(times_s):
            raise SrlError(
                f'no throw comes down on {self._poses}: it must be in metres with z up; '
                'check --touchdown-z too'
            )
        first_s = min(run.stamps_s[0] for run in survey.runs)
        last_s = max(run.stamps_s[-1] for run in survey.runs) + MARGIN_S
        if not ((times_s >= first_s) & (times_s <= last_s)).any():
            raise self.mismatch('no label is inside the recording', times_s, survey)
        if self.settings.flight_s is None and all(math.isnan(toss.release_s) for toss in tosses):
            raise SrlError(
                'the releases are not recorded: say with --flight-s how long before each '
                'touchdown the ball is surely in flight'
            )

    def _episodes(self, run: Run, tosses: list[Toss], window: Window) -> list[Cut]:
        """Each throw takes the frames around it, up to halfway to its neighbours."""
        shots, stamps_s = np.array(run.shots), np.array(run.stamps_s)
        flight_s = self.settings.flight_s or np.nan
        starts_s = np.array(
            [t.touchdown_s - flight_s if math.isnan(t.release_s) else t.release_s for t in tosses]
        )
        # A throw with one end unknown could fill all the time up to its neighbour.
        earlier_s = np.array([-np.inf, *(toss.touchdown_s for toss in tosses[:-1])])
        later_s = np.array([*starts_s[1:], np.inf])
        cuts, taken = [], 0
        for toss, start_s, before_s, after_s in zip(
            tosses, starts_s, earlier_s, later_s, strict=False
        ):
            end_s = toss.touchdown_s
            if not np.isfinite([end_s, toss.x, toss.y]).all():
                self.left_out['throws without a label'] += 1
                continue
            if math.isnan(start_s):
                self.left_out['labels without a release (--flight-s would keep them)'] += 1
                continue
            if start_s <= before_s:
                self.left_out['throws that overlap the one before'] += 1
                continue
            released = math.isfinite(toss.release_s)
            lead_in_s = np.nan_to_num(min((start_s - before_s) / 2, MARGIN_S)) if released else 0
            lead_out_s = np.nan_to_num(np.clip((after_s - end_s) / 2, 0, MARGIN_S))
            first, stop = stamps_s.searchsorted([start_s - lead_in_s, end_s + lead_out_s + 1e-6])
            # A frame exactly halfway between two throws goes to the earlier one alone.
            part, taken = slice(max(first, taken), stop), stop
            times_s = stamps_s[part]
            flying = (times_s >= start_s) & (times_s <= end_s)
            if reason := self._unusable(times_s[flying].tolist(), window):
                self.left_out[reason] += 1
                continue
            labels = np.where(flying, Label.PRESENT, Label.ABSENT)
            targets = np.tile([toss.x, toss.y], (len(times_s), 1))
            cuts.append(Cut(shots[part], times_s, targets, labels, end_s - times_s[:, None]))
        return cuts

    def _unusable(self, flight_s: list[float], window: Window) -> str | None:
        if not flight_s:
            return 'labels without frames'
        if not any(locate(flight_s, end, window) for end in range(len(flight_s))):
            return 'throws with too few frames in flight for a window (see --gap-s)'
        return None

    def _refuse_chasing(self, survey: Survey, topic: str, cuts: list[list[Cut]]) -> None:
        """A network would read the answer off a robot that goes to the ball."""
        robots, landings = [], []
        for number, run in enumerate(cuts):
            stamps_s, positions = survey.series[topic].during(number)
            for cut in run if len(stamps_s) else ():
                places = [
                    np.interp(cut.stamps_s[0] + cut.extras[0, 0], stamps_s, axis)
                    for axis in positions.T[:2]
                ]
                if np.isfinite(places).all():
                    robots.append(places)
                    landings.append(cut.targets[0])
        if explained := _chasing(np.array(robots), np.array(landings)):
            raise SrlError(
                f'in {self.recording.path} the robot drives to the ball ({topic} explains '
                f'{explained:.0%} of the landing points), so a model would learn to watch the '
                'robot: record with it moving on its own, or pass --allow-chasing'
            )


def _chasing(robots: np.ndarray, landings: np.ndarray) -> float:
    """The share of the landing points' variance that the robot explains, if not by chance."""
    count = len(robots)
    if count < 2 or not (variance := landings.var(axis=0).sum()):
        return 0.0
    # Few throws can show only a robot that is right at the landing points.
    if (at_the_point := 1 - ((robots - landings) ** 2).sum(axis=1).mean() / variance) > 0.9:
        return at_the_point
    inputs = np.column_stack([np.ones(count), robots])
    misses = landings - inputs @ np.linalg.lstsq(inputs, landings, rcond=None)[0]
    explained = 1 - misses.var(axis=0).sum() / variance
    # The share that chance explains follows a beta distribution.
    significant = count > 4 and special.betainc(count - 3, 2, 1 - explained) < 1e-3
    return explained if significant and explained > 0.1 else 0.0


def _with_releases(tosses: list[Toss], releases_s: np.ndarray) -> list[Toss]:
    """Give each touchdown the last release since the one before. Other releases have no label."""
    merged, taken = [], 0
    for toss in tosses:
        upto = int(releases_s.searchsorted(toss.touchdown_s))
        waiting = [Toss(release_s) for release_s in releases_s[taken:upto]]
        if waiting and toss.touchdown_s - waiting[-1].release_s <= MAX_FLIGHT_S:
            own_s = waiting.pop().release_s
            toss = replace(toss, release_s=own_s) if math.isnan(toss.release_s) else toss
        merged += [*waiting, toss]
        taken = upto
    return merged + [Toss(release_s) for release_s in releases_s[taken:]]
