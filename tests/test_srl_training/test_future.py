"""The search with no labels. True states are used only to score."""

import json

import numpy as np
import pytest
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header

import srl
from srl_training.future.geometry import chart, intrinsic_dimension
from srl_training.future.timeline import Timeline
from support import drawn, systems
from support.onnx import assert_onnx_agrees
from support.ros import image_at

BLANK = np.zeros((32, 32, 3), np.uint8)


def store(episodes, path, size_px=64, **settings):
    given = (srl.Episode(stamps_s, frames) for stamps_s, frames, *_ in episodes)
    return srl.Dataset.from_episodes(given, path, size_px=size_px, **settings)


@pytest.fixture(scope='module')
def pendulum(tmp_path_factory):
    folder = tmp_path_factory.mktemp('pendulum')
    dataset = store(systems.episodes('pendulum', 100, 1), folder / 'data')
    return srl.search(dataset, out=folder / 'model', effort=0.3)


@pytest.mark.slow
def test_a_pendulum_has_two_variables_which_the_encoder_gives_to_the_node(pendulum, ros, tmp_path):
    assert (pendulum.dimension, pendulum.state_variables, pendulum.verdict) == (2, 2, 'good')
    assert pendulum.figures()['state_variables'] == 2
    encoder = srl.Encoder.load(pendulum.model)
    states, truths = systems.encoded(encoder, systems.episodes('pendulum', 40, 2))
    assert (systems.probe_r2(states, truths) > 0.95).all()
    np.testing.assert_allclose(np.cov(states.T), np.eye(2), atol=0.35)
    low, high = np.transpose(encoder.card.state_ranges)
    assert np.mean((low <= states) & (states <= high)) > 0.95
    report = json.loads((pendulum.model / 'report.json').read_text())
    assert len(report['What each number of the state means']['table']) == 2
    assert report['Result']['text'][0] == 'Verdict: good.'
    assert set(report['Error during training']['data']) == {str(p.width) for p in pendulum.probes}
    assert_onnx_agrees(
        pendulum.model, srl.Dataset(pendulum.model.parent / 'data').frames(np.arange(3)), tmp_path
    )

    ros.start('encoder', model=str(pendulum.model), lockstep=True)
    handled, latents = ros.listen(Header, 'handled'), ros.listen(JointState, 'latent')
    camera = ros.talk(Image, 'camera/image_raw')
    stamps_s, frames, _ = next(systems.episodes('pendulum', 1, 2))
    for count, message in enumerate(map(image_at, frames[:3], 1 + stamps_s), 1):
        camera.publish(message)
        ros.wait_until(lambda count=count: len(handled) == count)
    ros.wait_until(lambda: latents)
    np.testing.assert_allclose(latents[0].position, states[0], atol=1e-3)


@pytest.mark.slow
def test_a_few_labelled_episodes_are_enough_for_a_search_that_starts_from_it(pendulum, tmp_path):
    settings = {'gap_s': systems.STEP_S, 'size_px': 64}
    few = srl.Dataset.from_episodes(
        systems.episodes('pendulum', 10, 3), tmp_path / 'few', **settings
    )
    result = srl.search(few, 0.5, tmp_path / 'model', start_from=pendulum.model, effort=0.3)
    assert (result.trunk, result.dimension, result.state_variables) == ('foreground', 2, None)
    assert result.test.r2 > 0.9
    larger = srl.Dataset.from_episodes(systems.episodes('pendulum', 5, 3), tmp_path / 'larger')
    with pytest.raises(srl.SrlError, match='does not suit'):
        srl.search(larger, out=tmp_path / 'other', start_from=pendulum.model)


@pytest.mark.slow
def test_the_state_holds_a_goal_that_pays_and_not_a_bystander(tmp_path):
    episodes = (
        srl.Episode(stamps_s, frames, actions=actions, rewards=rewards)
        for stamps_s, frames, actions, rewards, _ in systems.reaching(200, 1)
    )
    dataset = srl.Dataset.from_episodes(episodes, tmp_path / 'data', size_px=64)
    result = srl.search(dataset, out=tmp_path / 'model', effort=0.4)
    assert (result.dimension, result.state_variables, result.verdict) == (2, 2, 'good')
    pairs = systems.encoded(srl.Encoder.load(result.model), systems.reaching(60, 2))
    assert (systems.probe_r2(*pairs) > 0.9).all()


def still(count, rng):
    """A ball that lies somewhere else in each episode."""
    for _ in range(count):
        picture = drawn.clutter().copy()
        systems.SYSTEMS['ball in a bowl'].draw(picture, rng.uniform(-1, 1, 2))
        yield np.arange(8) * 0.1, [systems.film(picture, 1, rng) for _ in range(8)]


@pytest.mark.parametrize(
    ('episodes', 'settings', 'named'),
    [
        (lambda: [(np.arange(90) / 30, [BLANK] * 90)], {}, 'nothing moves'),
        (lambda: still(6, np.random.default_rng(0)), {}, 'nothing moves'),
        (lambda: drawn.episodes('floor', 8, 0), {}, 'needs a still camera'),
        (lambda: systems.episodes('pendulum', 6, 0, frames=4), {}, 'record longer ones'),
        (lambda: systems.episodes('pendulum', 1, 0, frames=12), {}, 'too short'),
        (lambda: systems.episodes('pendulum', 1, 0), {'trunk': 'keypoints'}, '--trunk needs them'),
    ],
)
def test_what_has_no_future_to_learn_is_refused(tmp_path, episodes, settings, named):
    with pytest.raises(srl.SrlError, match=named):
        srl.search(store(episodes(), tmp_path / 'data'), out=tmp_path / 'model', **settings)
    assert not (tmp_path / 'model').exists()


@pytest.mark.parametrize(
    ('period_s', 'jitter_s', 'steps'), [(4, 0, 12), (0.35, 0, 1), (0.35, 0.012, 3)]
)
def test_the_gap_follows_the_motion_and_lets_windows_form(tmp_path, period_s, jitter_s, steps):
    stamps_s = np.arange(1500) / 30 + np.random.default_rng(0).uniform(0, jitter_s, 1500)
    dataset = store([(stamps_s, [BLANK] * 1500)], tmp_path, 32)
    place = np.sin(2 * np.pi * stamps_s / period_s)[:, None]
    timeline = Timeline(dataset, place)
    window = timeline.pace(timeline.change_by_lag(place), dataset.task.window).window
    assert window.gap_s * 30 == pytest.approx(steps, rel=0.1)
    assert len(timeline.windows(window)) > 1100


def test_the_future_crosses_into_the_next_episode_only_if_the_picture_does(tmp_path):
    dataset = store([(np.arange(10) + 10 * n, [BLANK] * 10) for n in range(6)], tmp_path, 32)
    rising, last = np.arange(60.0)[:, None], np.array([9])
    assert Timeline(dataset, rising).later(rising, last, 1.5) == 10.5
    assert np.isnan(Timeline(dataset, rising % 10).later(rising, last, 1.5))


def test_a_spell_with_an_unknown_action_is_unknown(tmp_path):
    dataset = store([(np.arange(10), [BLANK] * 10)] * 5, tmp_path, 32)
    actions = np.where(np.arange(50) == 5, np.nan, np.arange(50))[:, None]
    means = Timeline(dataset, np.zeros((50, 1))).means(
        actions, np.array([1, 6]), np.array([2, 4, 6])
    )
    np.testing.assert_allclose(means[..., 0], [[1.5, 3.5, np.nan], [6.5, np.nan, np.nan]])


@pytest.mark.parametrize('count', [1, 2, 4])
def test_a_bent_sheet_is_counted_and_laid_flat(count):
    places = np.random.default_rng(count).uniform(-2, 2, (2000, count))
    points = np.hstack([np.cos(places), np.sin(places)])
    assert intrinsic_dimension(points, np.arange(2000)) == pytest.approx(count, abs=0.35)
    flat = chart(points, count)
    assert (places - flat @ np.linalg.lstsq(flat, places)[0]).std() < 0.3 * places.std()
