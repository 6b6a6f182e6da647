import csv

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from srl import read_frames
from srl.inspection import describe
from srl_common.errors import SrlError
from support import cli
from support.importing import import_as
from support.recordings import camera, shade, write_bag

START_S = 1_700_000_000


def write_pictures(folder, names):
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(shade(number)).save(folder / name)
    return folder


def read(folder, **options):
    """The stamps, and the number that each frame shows."""
    stamps_s, frames = zip(*read_frames(folder, **options), strict=True)
    return np.array(stamps_s), [int(frame[0, 0, 0]) for frame in frames]


@pytest.mark.parametrize(
    ('name', 'start_s'),
    [
        (lambda t: f'{START_S + t:.6f}', START_S),
        (lambda t: f'{START_S + t}', START_S),
        (lambda t: f'cam0_{round((START_S + t) * 1e3)}', START_S),
        (lambda t: f'{round((START_S + t) * 1e6)}', START_S),
        (lambda t: f'{START_S * 10**9 + round(t * 1e9)}', START_S),
        (lambda t: f'frame{round(t * 25)}-{START_S + t:.3f}', START_S),
        (lambda t: f'{START_S + int(t)}_{round(t % 1 * 1e9):09d}', START_S),
        (lambda t: f'{START_S + int(t)}.{round(t % 1 * 1e9)}', START_S),
        (lambda t: f'{9.5 + t:.2f}', 9.5),
        (lambda t: f'run_{START_S}_{round(t * 1e3)}ms', 0),
    ],
)
def test_names_give_the_stamps(tmp_path, name, start_s):
    times_s = np.arange(30) / 25
    stamps_s, numbers = read(write_pictures(tmp_path, [f'{name(t)}.png' for t in times_s.tolist()]))
    assert stamps_s - start_s == pytest.approx(times_s, abs=1e-6)
    assert numbers == list(range(30))


@pytest.mark.parametrize(
    'name',
    ['{}.png', 'img{:04d}.bmp', '{}_cam_.tif', 'take2.{:02d}.png', '{}.0.ppm', '1700000000_{}.png'],
)
def test_counters_need_a_rate_and_come_in_natural_order(tmp_path, name):
    write_pictures(tmp_path, [name.format(number) for number in range(1, 13)])
    with pytest.raises(SrlError, match='--rate-hz'):
        read(tmp_path)
    facts = describe(tmp_path)
    assert (facts['frames'], facts['rate_hz']) == (12, None) and '--rate-hz' in facts['note']
    stamps_s, numbers = read(tmp_path, rate_hz=20)
    assert stamps_s == pytest.approx(np.arange(12) / 20) and numbers == list(range(12))


def test_a_missing_or_broken_picture_shifts_no_other(tmp_path):
    write_pictures(tmp_path, [f'{number}.png' for number in range(8)])
    (tmp_path / '2.png').unlink()
    (tmp_path / '0.png').write_bytes(b'')
    (tmp_path / '5.png').write_bytes((tmp_path / '5.png').read_bytes()[:60])
    stamps_s, numbers = read(tmp_path, rate_hz=1)
    assert stamps_s.tolist() == numbers == [1, 3, 4, 6, 7]
    assert describe(tmp_path)['width'] == 32


@pytest.mark.parametrize('names', [['a.png', 'b1.png', 'c1_2.png'], ['1.png', '2.5.png', '4.png']])
def test_any_names_will_do_with_a_rate(tmp_path, names):
    stamps_s, numbers = read(write_pictures(tmp_path, names), rate_hz=1)
    assert stamps_s.tolist() == numbers == [0, 1, 2]


def test_other_files_are_ignored(tmp_path):
    write_pictures(tmp_path, ['0.10.PNG', '0.20.png', 'preview.png', '._0.10.png'])
    (tmp_path / 'values.csv').touch()
    write_pictures(tmp_path / 'masks', ['0.30.png'])
    assert read(tmp_path)[1] == [0, 1]


@pytest.mark.parametrize(
    ('names', 'options', 'message'),
    [
        (['left1.png', 'left2.png', 'right1.png', 'right2.png'], {}, 'several series.*left#, r'),
        (['1.png', '1.jpg', '2.png', '2.jpg'], {'rate_hz': 5}, 'only in their suffix'),
        ([f'cam{c}_{START_S}.{t}.png' for c in '01' for t in '12'], {}, 'the same time'),
        (['1.png', '2.png'], {'topic': '/camera'}, 'folder of pictures.*--topic'),
        (['1.png', '2.png'], {'rate_hz': 0}, 'above 0'),
        ([], {}, 'no picture'),
    ],
)
def test_refusals(tmp_path, names, options, message):
    with pytest.raises(SrlError, match=message):
        read(write_pictures(tmp_path, names), **options)


def test_a_bag_with_a_picture_beside_it_is_a_bag(tmp_path):
    bag = write_pictures(write_bag(tmp_path / 'bag', camera(0.1)), ['1.png'])
    assert describe(bag)['kind'] == 'bag'


@pytest.mark.parametrize('suffix', ['jpg', 'png', 'tif', 'webp'])
def test_pictures_are_turned_as_their_exif_says(tmp_path, suffix):
    pixels = np.zeros((32, 64, 3), np.uint8)
    pixels[:16, :16, 0] = 255
    expected = []
    for orientation in range(1, 9):
        picture = Image.fromarray(pixels)
        picture.getexif()[ExifTags.Base.Orientation] = orientation
        picture.save(tmp_path / f'{orientation}.{suffix}', exif=picture.getexif())
        expected.append(np.array(ImageOps.exif_transpose(picture)))
    for (_, rgb), upright in zip(read_frames(tmp_path, rate_hz=1), expected, strict=True):
        assert np.array_equal(rgb > 128, upright > 128)


@pytest.mark.parametrize(('suffix', 'channels'), [('png', 1), ('png', 3), ('tif', 3), ('pgm', 1)])
def test_16_bit_pictures_are_scaled_alike(tmp_path, suffix, channels):
    for number, level in enumerate([240, 880]):
        pixels = np.full((32, 32, channels), level, np.uint16)
        cv2.imwrite(str(tmp_path / f'{number}.{suffix}'), pixels)
    assert read(tmp_path, rate_hz=1)[1] == [60, 220]


def test_inspect_import_and_predict(tmp_path):
    stamps_ns = [START_S * 10**9 + number * 10**9 // 30 for number in range(40)]
    folder = write_pictures(tmp_path / 'frames', [f'{stamp}.png' for stamp in stamps_ns])
    facts = describe(folder)
    assert (facts['kind'], facts['frames']) == ('pictures', 40)
    assert facts['rate_hz'] == pytest.approx(30, abs=1e-3)

    values = folder / 'values.csv'
    values.write_text('time_s,x\n' + ''.join(f'{START_S + n / 10},{3 * n}\n' for n in range(15)))
    dataset, _ = import_as([folder], tmp_path / 'data', values=values)
    assert dataset.targets[:, 0] == pytest.approx(np.arange(40), abs=1e-3)
    assert dataset.frames(np.arange(40))[:, 0, 0, 0].tolist() == list(range(40))
    with pytest.raises(SrlError, match='is a dataset'):
        read(tmp_path / 'data', rate_hz=30)

    cli.figures('predict', 'default', folder, '-o', tmp_path / 'out.csv')
    rows = list(csv.reader((tmp_path / 'out.csv').read_text().splitlines()))[1:]
    assert [float(row[0]) - START_S for row in rows] == pytest.approx(np.arange(40) / 30, abs=1e-5)
