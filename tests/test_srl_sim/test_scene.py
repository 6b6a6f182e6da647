import pytest

from srl_common.errors import SrlError
from srl_sim.scene import load_scene

CLEAN = 'base: objects\nname: lab\nobjects:\n  tall: 1\nball:\n  diameter: 0.5\n'


def load(tmp_path, content):
    path = tmp_path / 'scene.yaml'
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scene(path)


def test_a_file_changes_only_what_it_names(tmp_path):
    scene = load(tmp_path, CLEAN)
    assert (scene.objects.flat, scene.objects.tall, scene.ball.diameter) == (6, 1, 0.5)
    assert scene.ball.flight_s == (2.0, 2.8)


@pytest.mark.parametrize(
    'content',
    [
        CLEAN.replace('\n', '\r\n'),
        CLEAN.replace('\n', '\r'),
        CLEAN.encode('utf-8-sig'),
        CLEAN.encode('utf-16'),
        CLEAN.replace('ball', 'Ball').replace('tall', 'TALL'),
        CLEAN.replace('0.5', '5e-1'),
        f'# Our lab\n---\n{CLEAN}\n\n',
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ('content', 'named'),
    [
        ('ball: {diamter: 1}', 'ball.diamter: unknown key'),
        ('ball: {diameter: -1}', 'ball.diameter'),
        ('ball:\n  diameter: 0,5', 'ball.diameter'),
        ('ball: {flight_s: [2,5, 3,0]}', 'ball.flight_s'),
        ('ball: {flight_s: [3, 2]}', 'ball.flight_s'),
        ('ball: {flight_s: [1, 2]}', 'scored_lead_s'),
        ('gravity: .nan', 'gravity'),
        ('camera: {up: [0, 0, 1]}', 'camera'),
        ('gravity: 9\ngravity: 10', 'line 2: gravity is given twice'),
        ('base: moon', 'moon'),
        ('ball:\n\tdiameter: 1', 'line 2'),
        ('', 'key: value'),
        ('name: ' + '[' * 5000, 'nested over 16'),
        ('base: &a [*a]', 'itself'),
        (
            'k0: &k0 1\n' + ''.join(f'k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n' for n in range(60)),
            'values',
        ),
        ('#' * 100_000, 'limit'),
        ('name: !!python/object/apply:os.getcwd []', 'line 1'),
        (b'name: caf\xe9', 'UTF-8'),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, named):
    with pytest.raises(SrlError, match=named):
        load(tmp_path, content)


def test_an_unknown_name_lists_the_scenes():
    with pytest.raises(SrlError, match='distractor, empty'):
        load_scene('distracter')
