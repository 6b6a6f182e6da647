import subprocess
import sys
from pathlib import Path

import pytest

from srl import read_frames
from srl_tasks.catching.labels.settings import CatchingImportSettings
from srl_training.settings import SearchSettings
from support import cli

RELEASED_DATA = next((Path(__file__).parents[1] / 'released').rglob('dataset.json')).parent


@pytest.mark.slow
def test_evaluate_and_inspect_print_json_alone(throws):
    errors = cli.figures('evaluate', 'default', throws.path)
    assert errors['windows'] == 500
    assert errors['mean'] < errors['p95'] < errors['p99'] <= errors['max']
    assert errors['mean'] < 0.35
    assert cli.figures('inspect', throws.path)['episodes'] == 500
    assert cli.figures('inspect', 'default')['dimension'] == 2


@pytest.mark.slow
def test_catch_leaves_a_clip_and_does_not_replace_one(tmp_path):
    command = ('catch', '--throws', 1, '--video', tmp_path / 'catch.mp4')
    assert cli.figures(*command)['caught'] == 1
    assert len(list(read_frames(tmp_path / 'catch.mp4'))) > 90
    assert '--overwrite' in cli.refusal(*command)


@pytest.mark.slow
def test_preview_leaves_a_picture_and_a_clip(tmp_path):
    shown = cli.figures('preview', 'objects', '-o', tmp_path)
    assert next(read_frames(shown['picture']))[1].shape == (4 * 128, 8 * 128, 3)
    assert cli.figures('inspect', shown['clip'])['rate_hz'] == pytest.approx(30)


@pytest.mark.parametrize(
    ('command', 'settings'), [('search', SearchSettings), ('import', CatchingImportSettings)]
)
def test_each_setting_is_an_option(command, settings):
    words = cli.run(command, '--help').stdout.split()
    flags = {
        f'--{name.replace("start_from", "from").replace("_", "-")}'
        for name in settings.model_fields
    }
    assert flags <= set(words)


def test_the_list_of_commands_needs_no_heavy_library():
    command = [sys.executable, '-X', 'importtime', *cli.SRL[1:], '--help']
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert 'typer' in imports
    assert not {'pydantic', 'numpy'} & set(imports)


@pytest.mark.slow
@pytest.mark.parametrize(
    ('arguments', 'named'),
    [
        (('search', 'nowhere', '-o', 'out'), 'not a dataset'),
        (('search', 'nowhere', '-o', 'out', '--tolerance', '-1'), 'tolerance'),
        (('generate', 'empty', '-o', __file__), 'File exists'),
        (('inspect', 'nowhere'), 'does not exist'),
        (('import', 'nowhere', '-o', 'out', '--crop', '1,2'), 'four numbers'),
        (('import', 'nowhere', '-o', 'out', '--size', '1x2x3'), '160x120'),
        (('import', 'nowhere', '-o', 'out', '--touchdown-z', 0), 'goes with --pose-topic'),
        (('import', 'nowhere', '-o', 'out', '--target', 'x', '--scored-lead-s', 1), 'leave out'),
        (('import', RELEASED_DATA, '-o', 'out', '--topic', '/camera'), 'leave out --topic'),
        (('generate', 'empty', '-o', 'out', '--steps', 50), '--steps is for'),
        (('predict', 'default', 'nowhere', '-o', 'out', '--sensor', '/a.b'), 'leave it out'),
        (('reproduce', '-o', 'out', '--preset', 'fast', '--weights', 'w'), 'leave it out'),
    ],
)
def test_errors_are_one_line(arguments, named):
    assert named in cli.refusal(*arguments)
