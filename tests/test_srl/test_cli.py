import pytest

from srl import read_frames
from support import cli


def test_evaluate_and_inspect_print_json_alone(throws):
    errors = cli.figures('evaluate', 'default', throws.path)
    assert errors['windows'] == 500
    assert errors['mean'] < errors['p95'] < errors['p99'] <= errors['max']
    assert errors['mean'] < 0.35
    assert cli.figures('inspect', throws.path)['episodes'] == 500
    assert cli.figures('inspect', 'default')['dimension'] == 2


def test_catch_leaves_a_clip_and_does_not_replace_one(tmp_path):
    command = ('catch', '--throws', 1, '--video', tmp_path / 'catch.mp4')
    assert cli.figures(*command)['caught'] == 1
    assert len(list(read_frames(tmp_path / 'catch.mp4'))) > 90
    assert '--overwrite' in cli.refusal(*command)


def test_preview_leaves_a_picture_and_a_clip(tmp_path):
    shown = cli.figures('preview', 'objects', '-o', tmp_path)
    assert next(read_frames(shown['picture']))[1].shape == (4 * 128, 8 * 128, 3)
    assert cli.figures('inspect', shown['clip'])['rate_hz'] == pytest.approx(30)


@pytest.mark.parametrize(
    ('arguments', 'named'),
    [
        (('search', 'nowhere', '-o', 'out'), 'not a dataset'),
        (('search', 'nowhere', '-o', 'out', '--tolerance', '-1'), 'tolerance'),
        (('generate', 'empty', '-o', __file__), 'File exists'),
        (('inspect', 'nowhere'), 'does not exist'),
        (('import', 'nowhere', '-o', 'out', '--crop', '1,2'), 'four numbers'),
    ],
)
def test_errors_are_one_line(arguments, named):
    assert named in cli.refusal(*arguments)
