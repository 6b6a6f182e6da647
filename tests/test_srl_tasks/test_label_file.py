import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import SrlError
from srl_tasks.catching.labels.label_file import LabelFile

CLEAN = 'time_s,x,y\n2.5,-1.25,3\n1006.125,0.5,-4.75\n'
EUROPEAN = CLEAN.replace(',', ';').replace('.', ',')
SQUARE = ((100, 400, -1, -1), (540, 400, 1, -1), (420, 100, 1, 1), (220, 100, -1, 1))


def read(tmp_path, content, floor_points=()):
    path = tmp_path / 'labels.csv'
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(t.touchdown_s, t.x, t.y) for t in LabelFile(path, floor_points, 0).throws.values()]


@pytest.mark.parametrize(
    'content',
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace('1006', '1.006'),
        CLEAN.replace('1006.125', '"1,006.125"'),
        'time_s,x,y\n"2,5","-1,25",3\n"1006,125","0,5","-4,75"\n',
        CLEAN.replace(',', '\t').encode('utf-16'),
        CLEAN.replace(',', ', '),
        CLEAN.replace(',', '  '),
        CLEAN.replace('-', '−'),
        CLEAN.replace('\n', '\r\n').encode('utf-8-sig'),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace('\n', ',\n,,,\n\n'),
        CLEAN.replace('time_s,x,y', ' Time (s) ,X,Y'),
        f'Throws of Monday, lab 2\n\n{CLEAN}',
        f'sep=;\nWürfe; März\n{EUROPEAN}'.encode('cp1252'),
        'note,y,x,time_s\n"high, then low",3,-1.25,2.5\n,-4.75,0.5,1006.125',
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, content):
    assert read(tmp_path, content) == [(2.5, -1.25, 3), (1006.125, 0.5, -4.75)]


@given(
    st.lists(st.tuples(*[st.integers(-(10**7), 10**7)] * 3), min_size=1, unique_by=lambda r: r[0]),
    st.sampled_from([',.', ';,', ';.', '\t.', '\t,']),
    st.integers(0, 4),
)
def test_no_number_is_ever_misread(tmp_path, rows, marks, digits):
    values = np.array(rows) / 10**digits
    lines = [marks[0].join(f'{v:.{digits}f}'.replace('.', marks[1]) for v in row) for row in values]
    try:
        found = read(tmp_path, '\n'.join([marks[0].join('txy'), *lines]))
    except SrlError as error:
        assert (digits, 'ambiguous' in str(error)) == (3, True)
    else:
        np.testing.assert_allclose(found, values)


@pytest.mark.parametrize(
    ('content', 'named'),
    [
        (CLEAN.replace('0.5', 'NaN'), "row 3: x is 'NaN'"),
        (CLEAN.replace('0.5', 'missed'), "row 3: x is 'missed'"),
        (CLEAN.replace('2.5', '#N/A'), "row 2: time is '#N/A'"),
        (CLEAN.replace(',3', ''), "row 2: y is ''"),
        (CLEAN.replace('.', ','), 'row 2: more cells'),
        (EUROPEAN.replace('0,5', '1.500'), 'row 3.*ambiguous'),
        (CLEAN.replace('1006.125', '2.5'), 'row 3: the same time as row 2'),
        (CLEAN.replace('time_s', 'time_ms'), 'no header row'),
        (CLEAN.replace('x,y', 'x_px,y_px'), '--floor-point'),
        ('time_s,x,y,X\n1,2,3,4', '2 columns for x'),
        ('time_s,x,y\n', 'no rows'),
        (b'PK\x03\x04\x00\x00\xff\xfe', 'save as CSV'),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, named):
    with pytest.raises(SrlError, match=named):
        read(tmp_path, content)


def test_pixels_are_mapped_onto_the_floor(tmp_path):
    found = read(tmp_path, 'time_s,x_px,y_px\n1,540,400\n2,320,193.75', SQUARE)
    np.testing.assert_allclose(found, [(1, 1, -1), (2, 0, 0)], atol=1e-5)


def test_floor_points_that_cannot_be_right_are_refused(tmp_path):
    with pytest.raises(SrlError, match='one line'):
        read(tmp_path, CLEAN, (*SQUARE[:3], (320, 400, -1, 1)))
    with pytest.raises(SrlError, match='cross over'):
        read(tmp_path, CLEAN, (*SQUARE[:2], (420, 100, -1, 1), (220, 100, 1, 1)))
