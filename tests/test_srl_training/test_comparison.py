import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import srl
from srl_encoder.model import CARD, TRAINED_FRAMES, ModelFolder
from srl_training.comparison import compare, paired_difference
from srl_training.search.results import RESULT
from srl_training.tolerance import tolerance_of
from support import cli

RELEASED = Path(__file__).parents[1] / 'released' / 'format-1'


def test_the_interval_covers_the_truth_though_an_episodes_windows_are_alike():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        groups = np.repeat(np.arange(12), rng.integers(20, 40, 12))
        differences = 1 + rng.normal(size=12)[groups] + rng.normal(0, 0.1, len(groups))
        low, high = paired_difference(differences, groups)[1]
        covered += low < 1 < high
    assert 0.92 < covered / 400 < 0.98
    assert paired_difference(np.array([1.0, 3.0]), np.zeros(2)) == (2, None)


@pytest.fixture(scope='module')
def data(tmp_path_factory):
    from srl_sim.scene import load_scene
    from srl_tasks.catching.generate import generate

    folder = tmp_path_factory.mktemp('throws')
    generate(load_scene('objects'), folder, 12, seed=5)
    return srl.Dataset(folder)


def changed_model(folder, trained_ids=(), shift=0):
    """The shipped model, as if it had trained on these frames, and with a bias."""
    shutil.copytree(ModelFolder().path, folder)
    np.save(folder / TRAINED_FRAMES, np.unique(np.uint32(trained_ids)))
    card = ModelFolder().card
    digest = hashlib.sha256((folder / TRAINED_FRAMES).read_bytes()).hexdigest()
    offsets = np.add(card.target_offsets, shift).tolist()
    card.replace(sha256=card.sha256 | {TRAINED_FRAMES: digest}, target_offsets=offsets).write(
        folder / CARD
    )
    return str(folder)


@pytest.mark.slow
def test_models_are_paired_on_what_none_was_trained_on(data, tmp_path):
    biased = changed_model(tmp_path / 'biased', data.frame_ids[data.episode < 4], shift=1)
    arguments = ('compare', 'default', biased, 'default', RELEASED / 'model', '--data', data.path)
    figures = cli.figures(*arguments)
    first, worse, same, _ = figures['models']
    assert figures['windows'] == 8
    assert worse['difference'] == pytest.approx(worse['mean'] - first['mean'])
    assert 1 < worse['interval_95'][0] < worse['interval_95'][1] < 1.5
    assert same['interval_95'] == [0, 0]
    assert first['size_bytes'] == sum(f.stat().st_size for f in ModelFolder().path.glob('*.tflite'))
    lines = cli.run(*arguments).stdout.splitlines()
    assert 'worse' in lines[2]
    assert 'not told apart' in lines[3]


@pytest.mark.slow
def test_models_that_leave_no_window_between_them_are_an_error(data, tmp_path):
    halves = data.frame_ids[data.episode < 6], data.frame_ids[data.episode >= 6]
    models = [changed_model(tmp_path / str(n), ids) for n, ids in enumerate(halves)]
    with pytest.raises(srl.SrlError, match='use a dataset of other episodes'):
        compare(models, data)


def test_the_threshold_of_evaluate_is_the_tolerance_of_the_search_or_none(tmp_path):
    assert tolerance_of(ModelFolder()) == 3
    model = shutil.copytree(RELEASED / 'model', tmp_path / 'model')
    assert tolerance_of(ModelFolder(model)) is None
    (model / RESULT).write_text(json.dumps({'tolerance': 0.1, 'unit': 'm'}))
    assert cli.figures('evaluate', model, RELEASED / 'data')['threshold'] == 0.1
