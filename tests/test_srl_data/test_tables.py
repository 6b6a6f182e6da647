"""Tables as the tools write them. Each holds x = 10 + 6 t and y = 20 for two seconds of video."""

import numpy as np
import pytest

from srl import SrlError
from srl_common.task import POINTS
from srl_data.dataset.episode import Label
from support.importing import import_as
from support.recordings import shade, write_video

COUNT = 60


def table(header, row, rate_hz=30, numbers=None):
    lines = []
    for n in range(2 * rate_hz) if numbers is None else numbers:
        t = n / rate_hz
        fields = {'n': n, 'n1': n + 1, 't': t, 'ms': round(t * 1e3), 'ns': round(t * 1e9)}
        lines.append(row.format(x=10 + 6 * t, late=fields['ns'] + 10**8, **fields))
    return '\n'.join([*filter(None, [header]), *lines]) + '\n'


SLEAP_HEADER = 'track,frame_idx,instance.score,dot.x,dot.y,dot.score'
SLEAP = table(SLEAP_HEADER, 'a,{n},0.9,{x},20,0.9')
TWO_ANIMALS = table(SLEAP_HEADER, 'a,{n},0.9,{x},20,0.9\nb,{n},0.9,5,6,0.9')
DEEPLABCUT_HEADER = 'scorer,net,net,net\nbodyparts,dot,dot,dot\ncoords,x,y,likelihood'
MOTIVE = table(
    'Format Version,1.23,Take Name,Take 1,Capture Frame Rate,120.000000,Length Units,Meters\n\n'
    f',Type{",Rigid Body" * 7}\n,Name{",ball" * 7}\n,ID{",1" * 7}\n'
    f',{",Rotation" * 4}{",Position" * 3}\nFrame,Time (Seconds),X,Y,Z,W,X,Y,Z',
    '{n},{t:.6f},0,0,0,1,{x:.6f},20,0',
    120,
)
VICON = table(
    'Trajectories\n100\n,,Rig:base,,,Rig:ball,,,\nFrame,Sub Frame,X,Y,Z,X,Y,Z\n,,mm,mm,mm,mm,mm,mm',
    '{n1},0,,,,{x},20,0',
    100,
)
MARKERS = table(
    ',Type,Rigid Body,Rigid Body Marker,Marker\n,Name,ball,ball:Marker1,ball:Marker1\n'
    ',,Position,Position,Position\nFrame,Time (Seconds),X,X,X',
    '{n},{t:.6f},1,2,{x}',
)
TUM_ROW = '{t:.4f} {x} 20 0 0 0 0 1'
ROS_HEADER = '%time,field.header.seq,field.header.stamp,field.header.frame_id,field.point.x'
LAYOUTS = {
    'sleap': (SLEAP, 'dot.x'),
    'sleap, two animals': (TWO_ANIMALS, 'a.dot.x'),
    'deeplabcut': (table(DEEPLABCUT_HEADER, '{n},{x},20,0.99'), 'dot.x'),
    'motive': (MOTIVE, 'ball.Position.X'),
    'motive, empty lines': (MOTIVE.replace('\n', '\n\n'), 'ball.Position.X'),
    'motive, markers': (MARKERS, 'Marker.Marker1.X'),
    'vicon': (VICON, 'ball.X'),
    'vicon devices': (
        'Devices\n200\n,,Plate\nFrame,Sub Frame,Fx\n,,N\n'
        + ''.join(f'{n // 4 + 1},{n % 4},{10 + 6 * n / 200}\n' for n in range(400)),
        'Fx',
    ),
    'plotjuggler': (table('__time,/a/x,/b/x', '{t:.6f},{x},\n{t:.6f},,1'), '/a/x'),
    'rostopic': (table('%time,field.x', '{ns},{x}'), 'field.x'),
    'rostopic, stamped': (
        table(ROS_HEADER, '{late},{n},{ns},map,{x}', 100),
        'point.x',
    ),
    'rostopic, resaved': (table('%time;field', '{ns};{x:.2f};').replace('.', ','), 'field'),
    'tracker': (table('mass A\nt\tx\ty', '{t:.6E}\t{x:.6E}\t2.0E1\t'), 'x'),
    'tracker, two masses': (
        table('#multi:\n,mass A,,mass B,,\nt,x,y,x,y,', '{t:.6E},1,2,{x},20,'),
        'mass B.x',
    ),
    'tum': (table('# ground truth\n# timestamp tx ty tz qx qy qz qw', TUM_ROW), 'tx'),
    'tum, bare': (table('', TUM_ROW), 'tx'),
    'milliseconds': (table('Time (ms);Ball', '{ms};{x:.2f}').replace('.', ','), 'Ball'),
    'a row of units': (table('time,x\nms,px', '{ms},{x}'), 'x'),
    'frames from 1': (table('Frame,x', '{n1},{x}'), 'x'),
    'a comment about time': (table('t,x,y\n# time in seconds', '{t},{x},20'), 'x'),
    'a title about time': (table('Frame rate 30, position over time\ntime x', '{t} {x}'), 'x'),
}


@pytest.fixture(scope='module')
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp('video') / 'clip.mp4'
    return write_video(path, [*map(shade, range(COUNT))], np.arange(COUNT) / 30)


@pytest.fixture
def imported(video, tmp_path):
    def run(text, **options):
        (tmp_path / 'values.csv').write_text(text)
        options |= {'values': tmp_path / 'values.csv', 'overwrite': True}
        return import_as([video], tmp_path / 'data', **options)[0]

    return run


def assert_is_x(dataset):
    assert len(dataset.stamps_s) == COUNT
    np.testing.assert_allclose(dataset.targets[:, 0], 10 + 6 * dataset.stamps_s, atol=0.01)


@pytest.mark.parametrize('layout', LAYOUTS)
def test_each_tool_s_table_gives_x(imported, layout):
    text, name = LAYOUTS[layout]
    assert_is_x(imported(text, target=[name]))


@pytest.mark.parametrize(
    ('layout', 'chosen', 'names'),
    [
        ('sleap', [], ('dot_x', 'dot_y')),
        ('sleap, two animals', ['b'], ('b_dot_x', 'b_dot_y')),
        ('deeplabcut', [], ('dot_x', 'dot_y')),
        ('rostopic, stamped', [], ('field_point_x',)),
        ('motive', ['ball.position'], tuple(f'ball_position_{axis}' for axis in 'xyz')),
        ('motive, markers', ['ball.position'], ('ball_position_x',)),
        ('vicon', [], tuple(f'rig_ball_{axis}_mm' for axis in 'xyz')),
    ],
)
def test_what_a_tool_says_of_its_rows_is_no_target(imported, layout, chosen, names):
    assert imported(LAYOUTS[layout][0], target=chosen).task.target.names == names


@pytest.mark.parametrize(
    ('text', 'option', 'remedy'),
    [
        (MOTIVE, '--target one of ball.Rotation.X, ball.Position.X', {'target': ['position.x']}),
        (table('time,x', '{ms},{x}'), '--time-unit', {'time_unit': 'ms'}),
        (table('time,x', '{n},{x}'), '--time-unit', {'time_unit': 'frame'}),
        (table('when,x', '{t},{x}'), '--time-column', {'time_column': 'when'}),
        (
            table('t,stamp,x', '0,{t},{x}'),
            '--time-column one of t, stamp',
            {'time_column': 'stamp'},
        ),
        (table('frame,x', '10{n:02d},{x}'), '--first-frame', {'first_frame': 1000}),
        (
            table('time,x', '170000000{ns:010d},{x}', 100, range(900)),
            r'1700000000\.000 to.*--clock-offset-s',
            {'clock_offset_s': -1.7e9},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else '',
)
def test_what_is_ambiguous_names_the_option_that_settles_it(imported, text, option, remedy):
    with pytest.raises(SrlError, match=option):
        imported(text, target=['x'])
    assert_is_x(imported(text, **{'target': ['x']} | remedy))


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        (table('frame,x', '{n},{x}', numbers=range(10, 50)), 'from 0 or from 1'),
        (table('frame,x', '{n},{x}', 120), 'row 62 is outside the recording, which has 60 frames'),
        ('t,frame,x\n0,12,1\n0.1,15,2\n', 'time 0 is at frame 12: give --time-column frame'),
        (LAYOUTS['vicon devices'][0] + '\n' + VICON, 'row 410: a second table'),
        (VICON.replace('100\n', '', 1), 'does not state the rate'),
        ('t x y\n0 1 2\n1 3\n', 'row 3: fewer cells'),
        ('t (ms);x\n967;1,5\n1,000;2,5\n', "row 3: .* is '1,000', which is ambiguous"),
        ('t,x\n0,1\n1,nan\n', "row 3: x is 'nan'"),
    ],
    ids=range(8),
)
def test_tables_that_could_be_misread_are_refused(imported, text, message):
    with pytest.raises(SrlError, match=message):
        imported(text)


def test_a_lost_or_unsure_point_is_unseen_and_not_interpolated(imported):
    text = table(DEEPLABCUT_HEADER, '{n},{x},20,0.99').splitlines()
    text[13], text[23], text[33] = '10,,,', '20,3,4,0.01', '30,NaN,NaN,0.9'
    dataset = imported('\n'.join(text), points=True)
    assert (dataset.task.target.role, dataset.task.target.unit) == (POINTS, 'px')
    assert np.flatnonzero(dataset.labels != Label.PRESENT).tolist() == [10, 20, 30]


def test_sparse_points_label_their_own_frames_alone(imported):
    text = table('t,y1,x1,z1', '{t:.2f},20,{x},0', numbers=range(4, COUNT, 4))
    dataset = imported(text, points=True)
    assert dataset.task.target.names == ('x1', 'y1')
    labelled = dataset.labels == Label.PRESENT
    numbers = np.round(dataset.stamps_s[labelled] * 30)
    assert numbers.tolist() == list(range(4, COUNT, 4))
    np.testing.assert_allclose(dataset.targets[labelled, 0], 10 + numbers / 5)


def test_actions_may_be_columns(imported):
    dataset = imported(table('frame,push,won', '{n},{n},1'), action=['push'], reward=['won'])
    assert dataset.task.target.names == ()
    assert (dataset.actions[:, 0].tolist(), set(dataset.rewards)) == (list(range(COUNT)), {1})
