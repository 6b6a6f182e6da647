import itertools
import json
import re
import shutil

import numpy as np
import pytest
from srl_training.fast import FastPreset

import srl
from srl_sim.scene import load_scene
from srl_tasks.catching.generate import generate
from srl_training.evaluation import evaluate
from srl_training.export import check_export
from srl_training.network import Network
from srl_training.objectives.problem import Problem
from srl_training.search.results import SearchFailed
from srl_training.settings import SearchSettings
from support import cli
from support.dots import dots


def test_a_small_set_really_teaches_the_landing_point(throws, searched):
    assert searched.dimension == 2
    assert [probe.width for probe in searched.probes] == [64, 32, 16, 8, 4, 2, 1]
    assert 'by construction' in searched.table()
    summary = evaluate(srl.Encoder.load(searched.model), throws).summary(3)
    assert summary['windows'] == 100
    assert summary['mean'] < 0.8 < 7 < searched.constant_error
    assert summary['mean'] == pytest.approx(searched.probes[-2].errors['mean'], abs=1e-3)
    assert 0.94 <= summary['inside_95_ellipse'] <= 0.97


def test_the_report_needs_no_network_and_holds_its_figures(searched):
    page = (searched.model / 'report.html').read_text()
    assert page.count('src="data:image/png') == 6
    assert not re.search(r'https?://|<script', page)
    figures = json.loads((searched.model / 'report.json').read_text())
    assert len(figures['Error against width']['table']) == 7


def test_the_same_search_resumes_and_another_is_refused(throws, searched, tmp_path):
    folder = shutil.copytree(searched.model, tmp_path / 'model')
    for name in ('probes/2.npz', 'probes/1.npz', 'model.json'):
        (folder / name).unlink()
    resumed = cli.figures('search', throws.path, '-o', folder, '--tolerance', 3)
    assert resumed['dimension'] == 2
    assert resumed['probes'][0] == searched.probes[0].model_dump()
    assert resumed['probes'][-2]['errors'] == pytest.approx(searched.probes[-2].errors, abs=1e-4)
    with pytest.raises(srl.SrlError, match='--overwrite'):
        srl.search(throws, 2, folder)
    assert srl.Encoder.load(folder).card.dimension == 2


def test_an_export_that_predicts_differently_fails(throws, searched):
    problem = Problem(throws, SearchSettings())
    network = Network.load(searched.model / 'weights.npz')
    trained = network.estimate(network.window_features(throws, problem.validation))
    check_export(srl.Encoder.load(searched.model), trained, problem)
    with pytest.raises(srl.SrlError, match='exported model'):
        check_export(srl.Encoder.load(), trained, problem)


def test_forty_throws_fine_tune_a_model_to_a_ball_of_another_colour(throws, tmp_path):
    scene = load_scene('objects')
    scene = scene.replace(ball=scene.ball.replace(color=(0.9, 0.1, 0.9)))
    generate(scene, tmp_path / 'data', 40, seed=12)
    tuned = srl.search(tmp_path / 'data', out=tmp_path / 'model', width=2, start_from='default')
    assert tuned.probes[0].attempts == 1
    assert tuned.probes[0].errors['mean'] < 0.8
    with pytest.raises(srl.SrlError, match='frames is 3 against 2'):
        srl.search(throws, out=tmp_path / 'other', frames=2, start_from='default')


def test_shuffled_targets_teach_nothing(tmp_path):
    dataset = dots(tmp_path / 'data', lambda place, velocity, rng: rng.normal(size=2))
    result = cli.run(
        'search', dataset.path, '-o', tmp_path / 'm', '--tolerance', 100, '--effort', 0.2, '--json'
    )
    assert result.returncode == 1
    assert 'nothing learned' in result.stderr
    figures = json.loads(result.stdout)
    assert (figures['dimension'], figures['probes'][0]['attempts']) == (None, 3)
    assert not (tmp_path / 'm' / 'model.json').exists()


def test_a_target_of_many_numbers_needs_only_its_rank(tmp_path):
    mix = np.random.default_rng(1).normal(size=(3, 12))
    names = ['<b>x</b>', '=1+1', '$_$', *'abcdefghi']
    dataset = dots(tmp_path / 'data', lambda at, speed, _: [*at, speed[0]] @ mix, names=names)
    result = srl.search(dataset, tolerance=2, out=tmp_path / 'model', effort=0.5)
    assert result.dimension == 3
    assert 'plain figure' in result.table()
    page = (result.model / 'report.html').read_text()
    assert '&lt;b&gt;x&lt;/b&gt;' in page
    assert '<b>' not in page


def test_an_mlp_decoder_follows_a_curve_with_one_number(tmp_path):
    def arc(place, velocity, rng):
        return [np.sin(place[0] / 5), np.cos(place[0] / 5)]

    dataset = dots(tmp_path / 'data', arc)
    assert srl.search(dataset, 0.15, tmp_path / 'model', decoder='mlp', effort=0.5).dimension == 1


def test_without_a_tolerance_a_few_wild_labels_do_not_pass_a_useless_width(tmp_path):
    count = itertools.count()

    def mostly_the_place(place, velocity, rng):
        return place + 30 * (next(count) % 13 == 0)

    dataset = dots(tmp_path / 'data', mostly_the_place)
    assert srl.search(dataset, out=tmp_path / 'model', effort=0.3).dimension == 2


def test_a_failed_fit_is_restarted_and_never_blamed_on_the_width(tmp_path, monkeypatch):
    fit, failures = FastPreset.fit, []

    def blind_at_first(preset, width, attempt):
        network = fit(preset, width, attempt)
        if attempt == 0:
            network.head.state.kernel.assign(network.head.state.kernel * 0)
            failures.append(width)
        return network

    monkeypatch.setattr(FastPreset, 'fit', blind_at_first)
    dataset = dots(tmp_path / 'data', lambda place, velocity, rng: place)
    result = srl.search(dataset, 1.5, tmp_path / 'model', effort=0.3)
    assert (failures, result.probes[0].attempts, result.dimension) == ([64], 2, 2)


def test_a_tolerance_out_of_reach_says_so(tmp_path):
    dataset = dots(tmp_path / 'data', lambda place, velocity, rng: place, episodes=30)
    with pytest.raises(SearchFailed, match='no width passes'):
        srl.search(dataset, 1e-6, tmp_path / 'model', effort=0.1)


def test_numbers_in_different_units_count_alike_and_keep_their_own_units(gauges):
    dataset, result = gauges
    assert (result.dimension, result.unit) == (2, 'sd')
    assert result.rms['far (mm)'] < 300 and result.rms['near (km)'] < 3e-4
    assert 'far (mm)' in result.table()
    assert result.plot().axes[0].get_ylabel() == 'validation error (sd)'
    figures = cli.figures('evaluate', result.model, dataset.path)
    assert figures['rms'] == pytest.approx(result.rms, rel=0.01)
    assert figures['mean'] == pytest.approx(result.probes[-2].errors['mean'], rel=0.01)
    assert 0.9 < figures['inside_95_ellipse'] < 1


def test_standardising_follows_the_units_unless_it_is_asked_for(gauges, throws):
    def scales(dataset, **settings):
        return Problem(dataset, SearchSettings(**settings)).task.target.scales

    assert scales(gauges[0], standardise=False) == scales(throws) == ()
    assert scales(throws, standardise=True) == pytest.approx((5.8, 5.8), rel=0.1)


def test_unsure_estimates_are_withheld_alike_live_and_in_evaluation(throws, searched, flight):
    encoder = srl.Encoder.load(searched.model)
    usual = evaluate(encoder, throws)
    assert usual.summary(3)['withheld'] <= 0.05
    assert encoder.card.max_spread == pytest.approx(3 * np.median(usual.estimate.spread), rel=0.01)
    encoder.card = encoder.card.replace(max_spread=1e-6)
    assert evaluate(encoder, throws).summary(3)['withheld'] == 1
    assert not any(map(encoder.push, flight[1][:-10], flight[0]))
    assert 'unsure' in encoder.status.value


def test_a_window_far_outside_training_is_doubted(throws, searched):
    network = Network.load(searched.model / 'weights.npz')
    scored = Problem(throws, SearchSettings()).validation
    features = network.window_features(throws, scored)
    limit = srl.Encoder.load(searched.model).card.max_spread
    assert np.median(network.estimate(features).spread) < limit
    # As if the ball had jumped across the picture and back.
    features[:, 1, 0] += 2
    assert network.estimate(features).spread.min() > limit


def test_fine_tuning_keeps_the_shipped_models_deep_gauge(throws, tmp_path):
    tuned = srl.search(throws, out=tmp_path, width=2, start_from='default', effort=0.1)
    assert Network.load(tmp_path / 'weights.npz').architecture.deep_gauges
    assert tuned.probes[0].errors['mean'] < 0.4
