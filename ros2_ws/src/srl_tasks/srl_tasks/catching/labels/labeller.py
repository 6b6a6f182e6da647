"""Landing points from a touchdown topic, from motion capture or from a CSV, and their episodes."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from srl_common.errors import SrlError
from srl_common.fields import TopicField
from srl_common.task import Task, Window
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import find_windows
from srl_data.importing.labelling import EpisodePlan, Labeller
from srl_data.importing.series import Series
from srl_data.importing.survey import Run, Survey
from srl_data.sources.base import Recording
from srl_data.sources.recordings import BagRecording
from srl_encoder.window import locate
from srl_tasks.catching.labels.label_file import LabelFile
from srl_tasks.catching.labels.mocap import cut_throws
from srl_tasks.catching.labels.settings import CatchingImportSettings
from srl_tasks.catching.labels.throw import LabelledThrow
from srl_tasks.catching.task import landing_task

# Frames this long before a release and after a touchdown are kept, as examples of no flight.
MARGIN_S = 1.0
MAX_FLIGHT_S = 60.0
# Where each kind of message keeps a position.
POSITION_FIELDS = {
    'Point': '',
    'PointStamped': 'point',
    'Vector3Stamped': 'vector',
    'Pose': 'position',
    'PoseStamped': 'pose.position',
    'PoseWithCovarianceStamped': 'pose.pose.position',
    'Odometry': 'pose.pose.position',
    'TransformStamped': 'transform.translation',
}

logger = logging.getLogger(__name__)


def warn_of_unscored_throws(dataset: Dataset) -> None:
    windows = find_windows(dataset)
    unscored = (~dataset.is_synthetic).sum() - len(np.unique(windows.episode[windows.scored]))
    if unscored and dataset.task.scored_at:
        logger.warning('%d episodes have no window to score: see --scored-lead-s.', unscored)


class LandingLabeller(Labeller):
    settings: CatchingImportSettings

    def __init__(self, recording: Recording, settings: CatchingImportSettings) -> None:
        super().__init__(recording, settings)
        self._file = self._poses = self._touchdowns = self._releases = None
        if settings.labels:
            self._file = LabelFile(settings.labels, settings.floor_point, settings.offset_s)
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
        if isinstance(recording, BagRecording) or settings.given(
            ['release_topic', 'allow_chasing']
        ):
            self._releases = self._topic(settings.release_topic, 'release')
            cups = [t for t in recording.bag.of_kind('PoseStamped') if t.endswith('/cup_pose')]
            robots = (*recording.bag.of_kind('Odometry'), *cups)
            self._odometry = [topic for topic in robots if topic != self._poses]
        self._positions: dict[str, Series] = {}
        for topic in filter(None, (self._poses, self._touchdowns, self._releases, *self._odometry)):
            field = TopicField(topic, POSITION_FIELDS[recording.bag.topics[topic].kind])
            self._positions[topic] = Series(field, topic in (self._touchdowns, self._releases))
        self.series = list(self._positions.values())
        self.unchecked = [self._positions[topic] for topic in self._odometry]

    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[EpisodePlan]]:
        by_run = [self._throws(survey, number) for number in range(len(survey.runs))]
        self._check_times(survey, [throw for throws in by_run for throw in throws])
        plans = [self._episodes(*pair, window) for pair in zip(survey.runs, by_run, strict=True)]
        if not self.settings.allow_chasing:
            for topic in self._odometry:
                self._refuse_chasing(topic, plans)
        labels = self._positions.get(self._poses or self._touchdowns or '')
        frame_id = self.settings.frame_id or (labels and labels.frame_id) or 'field'
        # Throws are found in motion capture by gravity, so it can only be in metres.
        usual_unit = 'm' if self._poses else 'u'
        unit = self.settings.unit or (self._file and self._file.unit) or usual_unit
        task = landing_task(window, unit, frame_id, self.settings.scored_lead_s)
        kept = [plan for run in plans for plan in run if self.chosen(plan.stamps_s, survey).all()]
        self.left_out['throws outside --start-s and --end-s'] += sum(map(len, plans)) - len(kept)
        return task, kept

    def pixel_of(self, target: np.ndarray) -> Any:
        return self._file and self._file.pixel_of(target)

    def _topic(self, name: str | None, usual_name: str) -> str | None:
        candidates = self.recording.bag.of_kind(*POSITION_FIELDS)
        if name is None:
            usual = [topic for topic in candidates if topic.rpartition('/')[2] == usual_name]
            if len(usual) > 1:
                raise SrlError(f'choose with --{usual_name}-topic from: {", ".join(usual)}')
            return usual[0] if usual else None
        if (topic := self.recording.bag.find(name)) not in candidates:
            raise SrlError(
                f'{self.recording.path} has no points or poses on {name}: '
                f'choose from {", ".join(candidates) or "none"}'
            )
        return topic

    def _track(self, topic: str, run: int, offset_s: float) -> tuple[np.ndarray, np.ndarray]:
        _, stamps_s, positions = self._positions[topic].during(run, offset_s)[0]
        return stamps_s, positions

    def _throws(self, survey: Survey, run: int) -> list[LabelledThrow]:
        """The throws of one run in order, those without a label too."""
        offset_s = self.settings.offset_s
        if self._poses:
            track = self._track(self._poses, run, offset_s)
            return cut_throws(*track, self.settings.touchdown_z)
        if self._file:
            times_s = {row: throw.touchdown_s for row, throw in self._file.throws.items()}
            self.check_rows(self._file.path, times_s, survey, (0, MARGIN_S))
            throws = sorted(self._file.throws.values(), key=lambda throw: throw.touchdown_s)
        else:
            stamps_s, points = self._track(self._touchdowns or '', run, offset_s)
            throws = [
                LabelledThrow(np.nan, at_s, x, y)
                for at_s, (x, y, _) in zip(stamps_s, points, strict=True)
            ]
        if self._releases is None:
            return throws
        return _with_releases(throws, self._track(self._releases, run, offset_s)[0])

    def _check_times(self, survey: Survey, throws: list[LabelledThrow]) -> None:
        times_s = np.array(
            [throw.touchdown_s for throw in throws if math.isfinite(throw.touchdown_s)]
        )
        if not len(times_s):
            raise SrlError(
                f'no throw comes down on {self._poses}: it must be in metres with z up; '
                'check --touchdown-z too'
            )
        first_s = min(run.stamps_s[0] for run in survey.runs)
        last_s = max(run.stamps_s[-1] for run in survey.runs) + MARGIN_S
        if not ((times_s >= first_s) & (times_s <= last_s)).any():
            raise self.mismatch('no label is inside the recording', times_s, survey)
        if self.settings.flight_s is None and all(math.isnan(throw.release_s) for throw in throws):
            raise SrlError(
                'the releases are not recorded: say with --flight-s how long before each '
                'touchdown the ball is surely in flight'
            )

    def _episodes(self, run: Run, throws: list[LabelledThrow], window: Window) -> list[EpisodePlan]:
        """Each throw takes the frames around it, up to halfway to its neighbours."""
        places, stamps_s = np.array(run.places), np.array(run.stamps_s)
        flight_s = self.settings.flight_s or np.nan
        starts_s = np.array(
            [t.touchdown_s - flight_s if math.isnan(t.release_s) else t.release_s for t in throws]
        )
        # A throw with one end unknown could fill all the time up to its neighbour.
        earlier_s = np.array([-np.inf, *(throw.touchdown_s for throw in throws[:-1])])
        later_s = np.array([*starts_s[1:], np.inf])
        plans, taken = [], 0
        for throw, start_s, before_s, after_s in zip(
            throws, starts_s, earlier_s, later_s, strict=False
        ):
            end_s = throw.touchdown_s
            if not np.isfinite([end_s, throw.x, throw.y]).all():
                self.left_out['throws without a label'] += 1
                continue
            if math.isnan(start_s):
                self.left_out['labels without a release (--flight-s would keep them)'] += 1
                continue
            if start_s <= before_s:
                self.left_out['throws that overlap the one before'] += 1
                continue
            released = math.isfinite(throw.release_s)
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
            targets = np.tile([throw.x, throw.y], (len(times_s), 1))
            plans.append(
                EpisodePlan(places[part], times_s, targets, labels, end_s - times_s[:, None])
            )
        return plans

    def _unusable(self, flight_s: list[float], window: Window) -> str | None:
        if not flight_s:
            return 'labels without frames'
        if not any(locate(flight_s, end, window) for end in range(len(flight_s))):
            return 'throws with too few frames in flight for a window (see --gap-s)'
        return None

    def _refuse_chasing(self, topic: str, plans: list[list[EpisodePlan]]) -> None:
        """A network would read the answer off a robot that goes to the ball."""
        robots, landings = [], []
        for number, run in enumerate(plans):
            stamps_s, positions = self._track(topic, number, 0)
            for plan in run if len(stamps_s) else ():
                places = [
                    np.interp(plan.stamps_s[0] + plan.extras[0, 0], stamps_s, axis)
                    for axis in positions.T[:2]
                ]
                if np.isfinite(places).all():
                    robots.append(places)
                    landings.append(plan.targets[0])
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


def _with_releases(throws: list[LabelledThrow], releases_s: np.ndarray) -> list[LabelledThrow]:
    """Give each touchdown the last release since the one before. Other releases have no label."""
    merged, taken = [], 0
    for throw in throws:
        upto = int(releases_s.searchsorted(throw.touchdown_s))
        waiting = [LabelledThrow(release_s) for release_s in releases_s[taken:upto]]
        if waiting and throw.touchdown_s - waiting[-1].release_s <= MAX_FLIGHT_S:
            own_s = waiting.pop().release_s
            throw = replace(throw, release_s=own_s) if math.isnan(throw.release_s) else throw
        merged += [*waiting, throw]
        taken = upto
    return merged + [LabelledThrow(release_s) for release_s in releases_s[taken:]]
