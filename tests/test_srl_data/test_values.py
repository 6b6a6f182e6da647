import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import Dataset, SrlError
from srl.importing import import_sources
from srl_data.dataset.store import part_key, share_frames
from srl_tasks.catching.labels.settings import CatchingImportSettings
from support import cli
from support.recordings import write_video

ROWS = [(step / 20, 3 * step / 20, -step / 20) for step in range(201)]


@pytest.fixture(scope='module')
def video(tmp_path_factory):
    frames = [np.full((32, 32, 3), number // 2, np.uint8) for number in range(300)]
    return write_video(tmp_path_factory.mktemp('video') / 'clip.mkv', frames, np.arange(300) / 30)


@pytest.fixture
def imported(video, tmp_path):
    def run(header='time_s,a,b', rows=ROWS, out='data', append=False, **settings):
        lines = [header, *(','.join(map(str, row)) for row in rows)]
        (tmp_path / 'values.csv').write_text('\n'.join(lines))
        values = {'values': tmp_path / 'values.csv', 'size': 32} | settings
        import_sources(
            [video], tmp_path / out, CatchingImportSettings.parse(values, ''), append, False
        )
        return Dataset(tmp_path / out)

    return run


def test_each_horizon_is_the_value_that_much_later(imported):
    dataset = imported(rows=ROWS[::-1], horizons_s='0, 0.25,1', units='m,rad')
    assert dataset.task.target.labels[2:4] == ['a+0.25s (m)', 'b+0.25s (rad)']
    known = dataset.stamps_s <= 9
    assert (dataset.labels == 1).tolist() == known.tolist()
    later_s = dataset.stamps_s[known, None, None] + [[0], [0.25], [1]]
    np.testing.assert_allclose(
        dataset.targets[known], (later_s * [3, -1]).reshape(-1, 6), atol=1e-9
    )


def test_columns_are_standardised_unless_they_are_said_to_share_a_unit(imported):
    assert imported().task.target.units == ('', '')
    assert imported(out='shared', unit='px').task.target.units == ()
    chosen = imported('Time (s),Angle A,b', out='one', target=['angle a'])
    assert (chosen.task.target.names, chosen.task.target.units) == (('angle a',), ())


@pytest.mark.parametrize(
    ('settings', 'named'),
    [
        ({'rows': [(1000 * t, a, b) for t, a, b in ROWS]}, r'row 3 is outside.* 10000\.000 s'),
        ({'rows': [*ROWS, ROWS[4]]}, 'row 203: the same time as row 6'),
        ({'rows': [*ROWS[:9], (0.47, 'lost', 1)]}, "row 11: a is 'lost'"),
        ({'header': 'time', 'rows': [row[:1] for row in ROWS]}, 'only times'),
        ({'target': ['c']}, 'no column c: give --target one of time_s, a, b'),
        ({'rows': [(t, 'left', b) for t, _, b in ROWS]}, 'column a holds no numbers.*--target'),
        ({'topic': ['/camera']}, 'is a video.*--topic'),
        ({'sensor': ['/joints.position']}, 'is a video'),
        ({'flight_s': 1}, 'leave out --flight-s'),
        ({'units': 'm'}, 'one for each of: a, b'),
        ({'horizons_s': '0.1,0.1'}, 'twice'),
        ({'horizons_s': '-1'}, 'horizons_s'),
        ({'horizons_s': '50'}, 'no frame has a target'),
        ({'start_s': 20}, 'no frame is between'),
        ({'start_s': 2, 'end_s': 1}, 'after --start-s'),
    ],
)
def test_values_that_cannot_be_right_are_refused(imported, settings, named):
    with pytest.raises(SrlError, match=named):
        imported(**settings)


@pytest.mark.parametrize(('name', 'step'), [('Frame', 2), ('frame_idx', 1), ('n', 1)])
def test_a_frame_counter_is_no_target_unless_it_is_named(imported, name, step):
    rows, header = [(step * n, t, a) for n, (t, a, _) in enumerate(ROWS)], f'{name},time_s,a'
    assert imported(header, rows).task.target.names == ('a',)
    assert imported(header, rows, 'named', target=[name]).task.target.names == (name,)


def test_two_thousand_columns_are_read(imported):
    header = ','.join([*(f'marker_{n}_x' for n in range(2000)), 'time_s'])
    dataset = imported(header, [(*(t * n + 0.5 for n in range(2000)), t) for t in range(11)])
    np.testing.assert_allclose(dataset.targets[:, 1999], dataset.stamps_s * 1999 + 0.5)


def test_a_given_rate_sets_the_stamps(imported):
    rows = [row for row in ROWS if row[0] <= 5]
    np.testing.assert_allclose(np.diff(imported(rows=rows, rate_hz=60).stamps_s), 1 / 60)


def test_parts_of_a_recording_are_added_only_where_they_do_not_overlap(imported):
    assert imported(end_s=4).stamps_s.max() < 4
    with pytest.raises(SrlError, match='already'):
        imported(start_s=3, append=True)
    assert len(imported(start_s=4, append=True).stamps_s) == 300


@given(st.lists(st.integers(0, 9), min_size=4, max_size=4))
def test_parts_share_frames_exactly_when_their_times_do(ends):
    one, other = range(ends[0], ends[0] + ends[1] + 1), range(ends[2], ends[2] + ends[3] + 1)
    keys = [part_key('a', part.start, part.stop) for part in (one, other)]
    assert share_frames(*keys) == bool(set(one) & set(other))
    assert share_frames(keys[0], 'a') and not share_frames(keys[0], 'b')


@pytest.mark.slow
def test_the_apple_is_foreseen_in_footage_that_training_never_saw(samples, tmp_path):
    video = samples / 'video'
    command = ['import', video / 'redapple_480p.mov', '--values', video / 'redapple_track.csv']
    command += ['--target', 'x_px', '--horizons-s', '0.2,0.4,0.6,0.8,1', '--gap-s', 0.1]
    command += ['--crop', '0,0,640,360', '--size', 64]
    cli.figures(*command, '-o', tmp_path / 'early', '--end-s', 15.25)
    cli.figures(*command, '-o', tmp_path / 'late', '--start-s', 16.25)
    bar = ('--statistic', 'mean', '--tolerance', 8 * 5**0.5)
    assert (
        cli.figures('search', tmp_path / 'early', '-o', tmp_path / 'model', *bar)['dimension'] == 2
    )
    assert max(cli.figures('evaluate', tmp_path / 'model', tmp_path / 'late')['rms'].values()) < 10
    cli.figures(*command, '-o', tmp_path / 'seen', '--start-s', 2, '--end-s', 6)
    assert 'no unseen window' in cli.refusal('evaluate', tmp_path / 'model', tmp_path / 'seen')
