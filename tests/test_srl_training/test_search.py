import itertools
import json
import re
import shutil

import numpy as np
import pytest

import srl
from srl_sim.scene import load_scene
from srl_tasks.catching.generate import generate
from srl_training.evaluation import estimate_windows, evaluate
from srl_training.export.model import check_export
from srl_training.objectives.metrics import ellipse_sizes
from srl_training.objectives.problem import Problem
from srl_training.search.results import SearchFailed
from srl_training.settings import SearchSettings
from support import cli
from support.dots import dots

pytestmark = pytest.mark.slow


def test_a_small_set_really_teaches_the_landing_point(throws, searched):
    assert (searched.dimension, searched.verdict, searched.label_rank) == (2, 'good', 2)
    assert [probe.width for probe in searched.probes] == [64, 32, 16, 8, 4, 2, 1]
    assert 'by construction' in searched.table()
    assert searched.test.episodes == 100 and min(searched.r2['x'], searched.r2['y']) > 0.95
    assert searched.test.errors['mean'] < 0.8 < 7 < searched.constant_error
    summary = evaluate(srl.Encoder.load(searched.model), throws).summary(3)
    assert summary['windows'] == 175
    means = searched.probes[-2].errors['mean'], searched.test.errors['mean']
    assert summary['mean'] == pytest.approx(np.average(means, weights=[75, 100]), abs=1e-3)


def test_the_ellipse_holds_on_throws_that_did_not_calibrate_it(throws, searched):
    evaluation = evaluate(srl.Encoder.load(searched.model), throws)
    problem = Problem(throws, SearchSettings())
    sizes = ellipse_sizes(evaluation.estimate, evaluation.windows.targets)
    tested, calibrated = (
        sizes[np.isin(evaluation.windows.end, part.end)]
        for part in (problem.test, problem.validation)
    )
    assert len(tested) == 100
    assert (tested <= 1).mean() >= 0.88
    # So few throws can leave it wide by chance, but no wider than they call for.
    assert np.percentile(calibrated, 95, method='higher') == pytest.approx(1, abs=0.02)
    assert 0.93 < evaluate(srl.Encoder.load(), throws).summary(3)['inside_95_ellipse'] < 0.98


def test_the_report_needs_no_network_and_holds_its_figures(searched):
    page = (searched.model / 'report.html').read_text()
    assert page.count('src="data:image/png') == 8
    assert not re.search(r'https?://|<script', page)
    figures = json.loads((searched.model / 'report.json').read_text())
    assert len(figures['Error against width']['table']) == 7
    assert figures['Result']['text'][0] == 'Verdict: good.'
    assert page.index('Verdict') < page.index('<img') < page.index('Notes')
    first, *_, last = figures['Error during training']['data']['64']
    assert last['errors'][-1] == pytest.approx(searched.probes[0].errors['mean'], rel=0.05)
    assert first['stage'] == 'Fitting the head' and first['steps'][0] == 0


def test_the_report_of_another_task_says_nothing_of_throws(gauges):
    text = (gauges[1].model / 'report.json').read_text()
    assert 'far (mm)' in text
    assert not re.search('throw|flight|landing|touchdown|ball|catch', text, re.IGNORECASE)


def test_the_same_search_resumes_past_a_damaged_probe_and_another_is_refused(
    throws, searched, tmp_path
):
    folder = shutil.copytree(searched.model, tmp_path / 'model')
    for name in ('probes/1.npz', 'model.json'):
        (folder / name).unlink()
    (folder / 'probes/2.npz').write_bytes((folder / 'probes/2.npz').read_bytes()[:-99])
    resumed = cli.figures('search', throws.path, '-o', folder, '--tolerance', 3)
    assert (resumed['dimension'], resumed['verdict'], resumed['trunk']) == (2, 'good', 'keypoints')
    assert resumed['probes'][0] == searched.figures()['probes'][0]
    assert resumed['r2'] == pytest.approx(searched.r2, abs=1e-4)
    with pytest.raises(srl.SrlError, match='--overwrite'):
        srl.search(throws, 2, folder)
    assert srl.Encoder.load(folder).card.dimension == 2


def test_overwriting_spares_the_users_files_and_a_failure_spares_the_old_model(searched, tmp_path):
    folder = shutil.copytree(searched.model, tmp_path / 'model')
    own = [folder / name for name in ('report.pdf', 'report.drafts/1.txt', 'probes/mine.npz')]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text('mine')
    dataset = dots(tmp_path / 'data', lambda place, *_: place, episodes=30)
    with pytest.raises(SearchFailed, match='no width passes'):
        srl.search(dataset, 1e-6, folder, overwrite=True, trunk='keypoints', effort=0.05)
    assert srl.Encoder.load(folder).card.task.target.names == ('x', 'y')

    # Coordinates as large as UTM's, which 32 bits resolve only to half a metre.
    origin = np.array([5e5, 5.4e6])
    dataset = dots(tmp_path / 'utm', lambda place, *_: origin + place / 10, episodes=30)
    result = srl.search(dataset, out=folder, overwrite=True, trunk='keypoints', width=2, effort=0.2)
    assert [path.read_text() for path in own] == ['mine'] * 3
    assert sorted(path.name for path in (folder / 'probes').iterdir()) == ['2.npz', 'mine.npz']
    stamps_s, frames, targets = list(dataset.episodes())[-1]
    *_, estimate = map(srl.Encoder.load(result.model).push, frames, stamps_s)
    np.testing.assert_allclose(estimate.prediction, targets[-1], atol=0.12, rtol=0)


def test_an_export_that_predicts_differently_fails(throws, searched):
    problem = Problem(throws, SearchSettings())
    trained = problem.scores(searched.validation_predictions(2), problem.validation)
    check_export(srl.Encoder.load(searched.model), trained, problem)
    with pytest.raises(srl.SrlError, match='exported model'):
        check_export(srl.Encoder.load(), trained, problem)


def test_reachers_pictures_give_a_model(samples, tmp_path):
    data = samples.parent / 'troubles' / 'reacher-data'
    if not data.is_dir():
        pytest.skip('the Reacher dataset is not beside the samples')
    assert srl.search(data, out=tmp_path, effort=0.3, trunk='keypoints').verdict in ('good', 'weak')


def test_shuffled_targets_teach_nothing(tmp_path):
    dataset = dots(tmp_path / 'data', lambda place, velocity, rng: rng.normal(size=2))
    result = cli.run(
        'search', dataset.path, '-o', tmp_path / 'm', '--tolerance', 100, '--effort', 0.2, '--json'
    )
    assert result.returncode == 1
    assert re.search('nothing learned: R² is .* in validation', result.stderr)
    figures = json.loads(result.stdout)
    assert (figures['dimension'], figures['probes'][0]['attempts']) == (None, 3)
    assert not (tmp_path / 'm' / 'model.json').exists()


def test_a_target_of_many_numbers_needs_only_its_rank(tmp_path):
    mix = np.random.default_rng(1).normal(size=(3, 12))
    names = ['<b>x</b>', '=1+1', '$_$', *'abcdefghi']
    dataset = dots(tmp_path / 'data', lambda at, speed, _: [*at, speed[0]] @ mix, names=names)
    result = srl.search(dataset, tolerance=2, out=tmp_path / 'model', effort=0.5)
    assert result.dimension == 3
    assert (result.verdict, result.label_rank) == ('unproven', 3)
    assert 'needs 59 independent episodes, not 30' in result.reason
    page = (result.model / 'report.html').read_text()
    assert '&lt;b&gt;x&lt;/b&gt;' in page
    assert '<b>' not in page


def test_an_mlp_decoder_follows_a_curve_with_one_number(tmp_path):
    def arc(place, velocity, rng):
        return [np.sin(place[0] / 5), np.cos(place[0] / 5)]

    dataset = dots(tmp_path / 'data', arc)
    assert srl.search(dataset, 0.15, tmp_path / 'model', decoder='mlp', effort=0.5).dimension == 1


def test_wild_labels_an_idle_joint_and_a_hidden_number_are_each_named(tmp_path):
    count = itertools.count()

    def joints(place, velocity, rng):
        wild = 9999 * (next(count) in (640, 700))
        return [place[0] + wild, place[1], 1 + rng.normal(0, 1e-4), rng.normal()]

    described = {'names': ['a', 'b', 'idle', 'hidden'], 'units': ['rad'] * 4}
    dataset = dots(tmp_path / 'data', joints, **described)
    result = srl.search(dataset, out=tmp_path / 'model', trunk='keypoints', effort=0.3)
    assert (result.dimension, result.verdict, result.label_rank) == (2, 'weak', 3)
    assert result.reason.startswith('hidden: ')
    assert result.r2['a'] > 0.95 > 0.1 > result.r2['hidden']
    assert 'Left out 2 windows' in result.table() and 'not counted: idle' in result.table()


def test_a_failed_fit_is_restarted_and_never_blamed_on_the_width(tmp_path, monkeypatch):
    from srl_training.trunks.keypoints.fitter import KeypointFitter

    fit, failures = KeypointFitter.fit, []

    def blind_at_first(fitter, width, attempt, good_enough):
        network = fit(fitter, width, attempt, good_enough)
        if attempt == 0:
            network.head.state.kernel.assign(network.head.state.kernel * 0)
            failures.append(width)
        return network

    monkeypatch.setattr(KeypointFitter, 'fit', blind_at_first)
    dataset = dots(tmp_path / 'data', lambda place, velocity, rng: place)
    result = srl.search(dataset, 1.5, tmp_path / 'model', trunk='keypoints', effort=0.3)
    assert (failures, result.probes[0].attempts, result.dimension) == ([64], 2, 2)


def test_numbers_in_different_units_count_alike_and_keep_their_own_units(gauges):
    dataset, result = gauges
    assert (result.dimension, result.unit) == (2, 'sd')
    assert result.rms['far (mm)'] < 300 and result.rms['near (km)'] < 3e-4
    assert 'far (mm)' in result.table()
    assert result.plot().axes[0].get_ylabel() == 'validation error (sd)'
    figures = cli.figures('evaluate', result.model, dataset.path)
    assert figures['rms'] == pytest.approx(result.rms, rel=0.3)
    assert figures['mean'] == pytest.approx(result.probes[-2].errors['mean'], rel=0.3)
    assert 0.85 < figures['inside_95_ellipse'] < 1


def test_standardising_follows_the_units_unless_it_is_asked_for(gauges, throws):
    def scales(dataset, **settings):
        return Problem(dataset, SearchSettings(**settings)).labels.scales.tolist()

    assert scales(gauges[0], standardise=False) == scales(throws) == [1, 1]
    assert scales(throws, standardise=True) == pytest.approx((5.8, 5.8), rel=0.1)


def test_unsure_estimates_are_withheld_alike_live_and_in_evaluation(throws, searched, flight):
    encoder = srl.Encoder.load(searched.model)
    usual = evaluate(encoder, throws)
    assert usual.summary(3)['withheld'] <= 0.15
    assert encoder.card.max_spread == pytest.approx(3 * np.median(usual.estimate.spread()), rel=0.2)
    encoder.card = encoder.card.replace(max_spread=1e-6)
    assert evaluate(encoder, throws).summary(3)['withheld'] == 1
    assert not any(map(encoder.push, flight[1][:-10], flight[0]))
    assert 'unsure' in encoder.status.value


def test_a_landing_time_model_withholds_too(tmp_path):
    generate(load_scene('empty').replace(target='landing-time'), tmp_path / 'data', 60, seed=14)
    result = srl.search(
        tmp_path / 'data', out=tmp_path / 'model', trunk='keypoints', width=3, effort=0.2
    )
    encoder = srl.Encoder.load(result.model)
    dataset = srl.Dataset(tmp_path / 'data')
    estimate, _ = estimate_windows(encoder, dataset, Problem(dataset, SearchSettings()).validation)
    usual = np.median(estimate.spread(encoder.error_scales))
    assert encoder.judge(1, 2.9 * usual).name == 'PREDICTING'
    assert encoder.judge(1, 3.1 * usual).name == 'UNSURE'


def test_a_window_far_outside_training_is_doubted(throws, searched):
    from srl_training.trunks.loading import load_network, trunk_named

    network = load_network(searched.model / 'weights.npz', trunk_named('keypoints'))
    features = network.window_features(throws, Problem(throws, SearchSettings()).validation)
    limit = srl.Encoder.load(searched.model).card.max_spread
    assert np.median(network.estimate(features).spread()) < limit
    # As if the ball had jumped across the picture and back.
    features[:, 1, 0] += 2
    assert network.estimate(features).spread().min() > limit


def test_the_ends_of_a_wide_picture_are_seen(tmp_path):
    def episode(x):
        frame = np.full((54, 96, 3), 60, np.uint8)
        frame[..., 1] += (
            170 * np.clip(4 - np.hypot(*(np.indices((54, 96)).T - [27, x]).T), 0, 1)
        ).astype(np.uint8)
        return [0], [frame], [[x]]

    places = np.random.default_rng(0).uniform(6, 90, 200)
    dataset = srl.Dataset.from_episodes(
        map(episode, places), tmp_path / 'data', frames=1, size_px=36
    )
    encoder = srl.Encoder.load(
        srl.search(dataset, width=1, effort=0.2, out=tmp_path / 'm', trunk='keypoints').model
    )
    for x in (8, 88):
        assert encoder.push(episode(x)[1][0], 0).prediction == pytest.approx([x], abs=0.7)
    _, (own_frame,), targets = next(dataset.episodes())
    assert own_frame.shape == (36, 64, 3)
    assert encoder.push(own_frame, 0).prediction == pytest.approx(targets[0], abs=0.7)
