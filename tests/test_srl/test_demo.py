from pathlib import Path

import pytest

import srl
from support import cli

pytestmark = pytest.mark.slow


def test_the_demo_learns_from_its_own_throws_and_catches_over_ros(tmp_path):
    shown = cli.figures('demo', '-o', tmp_path, '--scene', 'empty', '--throws', 200)
    assert shown['dimension'] == srl.Encoder.load(tmp_path / 'model').card.dimension == 2
    assert shown['throws'] == 10
    # The nodes run in real time, so a busy machine may cost some throws.
    assert shown['caught'] >= 6
    assert '<img' in Path(shown['report']).read_text()
    shapes = [rgb.shape for _, rgb in srl.read_frames(shown['video'])]
    assert (set(shapes), len(shapes) > 300) == ({(720, 1280, 3)}, True)
