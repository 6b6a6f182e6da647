import subprocess
import sys

import pytest


def run(ending):
    program = (
        'import ctypes, os\n'
        'from srl_common.streams import silenced\n'
        'with silenced():\n'
        '    os.write(1, b"first clue\\n"), os.write(2, b"second clue\\n")\n'
        f'    {ending}\n'
        'print("after")'
    )
    return subprocess.run([sys.executable, '-c', program], capture_output=True, text=True)


def test_chatter_is_dropped_however_much_there_is():
    result = run('print("python"), os.write(2, b"chatter\\n" * 10**6)')
    assert (result.stdout, result.stderr) == ('after\n', '')


@pytest.mark.parametrize(
    ('ending', 'cause'),
    [
        ('import nothing_of_the_kind', 'ModuleNotFoundError'),
        ('ctypes.string_at(0)', 'Segmentation fault'),
        ('os.abort()', 'Aborted'),
        ('os._exit(1)', ''),
    ],
)
def test_a_failure_or_a_crash_shows_what_was_held_back(ending, cause):
    result = run(ending)
    assert result.returncode
    assert result.stderr.startswith('first clue\nsecond clue\n')
    assert cause in result.stderr
