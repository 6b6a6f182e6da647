from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl_common.task import Target, Task, Window
from srl_data.dataset.episode import stretches
from srl_data.dataset.splits import Part, split
from srl_data.dataset.store import Origin

WINDOW = Window(gap_s=0.1)


def divide(stamps_s, targets, starts, horizon_s=0.0, source=None, made_from=None):
    """Splits read no frames, so a dataset's columns are enough. Source 1 may be synthetic."""
    starts = np.append(starts, len(stamps_s))
    source = np.zeros(len(starts) - 1, int) if source is None else source
    columns = SimpleNamespace(
        task=Task(window=WINDOW, target=Target(names=('x',), horizon_s=horizon_s)),
        stamps_s=stamps_s,
        targets=targets[:, None],
        starts=starts,
        episode=np.repeat(np.arange(len(source)), np.diff(starts)),
        source=source,
        sources=[SimpleNamespace(made_from=made_from if n == 1 else None) for n in set(source)],
        is_synthetic=(source == 1) & bool(made_from),
        number=np.arange(len(source)),
        episodes_of=lambda key: np.flatnonzero(source == int(key)),
    )
    return split(columns, np.arange(len(stamps_s)))


def recording(targets, horizon_s=0.0):
    stamps_s = np.arange(len(targets)) / 30
    starts = [part.start for part in stretches(stamps_s, WINDOW)]
    return stamps_s, divide(stamps_s, targets, starts, horizon_s)


def separate(count, **settings):
    targets = np.random.default_rng(count).normal(size=count).repeat(3)
    return divide(np.tile([0, 0.1, 0.2], count), targets, np.arange(count) * 3, **settings)


def groups_in(division, part):
    return len(np.unique(division.group[division.part == part]))


@given(st.integers(600, 6000), st.floats(0, 1.5), st.floats(0.2, 3))
def test_no_frame_or_label_of_one_part_reaches_into_another(frames, horizon_s, pace):
    stamps_s, division = recording(np.sin(np.arange(frames) / 30 * pace), horizon_s)
    used = division.part != Part.GAP
    changes = np.flatnonzero(np.diff(division.part[used]))
    assert len(changes) in (2, 3)
    assert np.diff(stamps_s[used])[changes].min() > WINDOW.span_s + horizon_s
    assert (division.part == Part.TRAINING).mean() > 0.4


@given(st.integers(5, 3000))
def test_separate_episodes_stay_whole_and_each_part_gets_some(count):
    parts = separate(count).part.reshape(count, 3)
    assert (parts == parts[:, :1]).all()
    assert {Part.TRAINING, Part.VALIDATION, Part.TEST} <= set(parts[:, 0])


@pytest.mark.parametrize(('count', 'held_out'), [(100, (15, 20)), (4000, (400, 400))])
def test_the_held_out_parts_come_last(count, held_out):
    division = separate(count)
    assert (np.diff(division.part) >= 0).all()
    assert (groups_in(division, Part.VALIDATION), groups_in(division, Part.TEST)) == held_out


def test_each_of_a_few_sources_is_tested_and_of_many_whole_ones_are():
    source = np.arange(200) // 50
    assert len(set(source[separate(200, source=source).part[::3] == Part.TEST])) == 4
    source = np.arange(200) // 10
    assert set(source[separate(200, source=source).part[::3] == Part.TEST]) == {16, 17, 18, 19}


def test_slow_labels_count_for_few_episodes_and_quick_ones_for_many():
    noise = np.random.default_rng(0).normal(size=9000)
    assert groups_in(recording(noise.cumsum())[1], Part.TEST) < 3
    assert groups_in(recording(np.convolve(noise, np.ones(20)))[1], Part.TEST) > 20


def test_a_recording_that_ends_at_rest_is_judged_where_it_moves():
    targets = np.sin(np.minimum(np.arange(3000), 1800) / 10)
    _, division = recording(targets)
    for part in (Part.TRAINING, Part.VALIDATION, Part.TEST):
        assert targets[division.part == part].std() > 0.3


def test_numbers_that_are_unknown_now_and_then_do_not_hide_slow_change():
    targets = np.sin(np.arange(3000) / 100)
    _, whole = recording(targets)
    _, holed = recording(np.where(np.arange(3000) % 7, targets, np.nan))
    assert np.mean(holed.part == whole.part) > 0.95
    assert groups_in(holed, Part.TEST) == groups_in(whole, Part.TEST)


def test_synthetic_episodes_and_their_origins_are_never_held_out():
    targets, starts = np.random.default_rng(0).normal(size=500), np.arange(500)
    alone = divide(np.zeros(50), targets[:50], starts[:50]).part
    used = int(np.argmax(alone == Part.TEST))
    origin = Origin(key='0', episodes=[used])
    part = divide(np.zeros(500), targets, starts, source=1 * (starts >= 50), made_from=origin).part
    assert (part[50:] == Part.TRAINING).all()
    assert np.flatnonzero(part[:50] != alone).tolist() == [used]
    assert part[used] == Part.TRAINING
