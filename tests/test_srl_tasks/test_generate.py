import re

import numpy as np
import pytest

from srl import Dataset, SrlError
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import find_windows
from srl_sim.scene import load_scene
from srl_tasks.catching.generate import generate
from support import cli


def test_windows_cover_the_flight_and_every_throw_can_be_scored(throws):
    windows = find_windows(throws)
    run_frames = np.bincount(throws.episode, throws.labels != Label.SCORING_ONLY)
    assert set(run_frames) == {5, 6, 7}
    assert windows.scored.sum() == len(throws)
    np.testing.assert_allclose(windows.extras[windows.scored], 1, atol=1e-6)
    ordinary = windows[windows.trainable]
    assert 0.12 < 1 - ordinary.present.mean() < 0.19
    assert np.histogram(ordinary.extras[ordinary.present], 6, (0, 1.8))[0].min() > 100


def test_the_robot_says_nothing_about_the_landing_point(throws):
    windows = find_windows(throws)
    scored = windows[windows.scored]
    robot = [throws.truth[name][scored.end] for name in ('robot x (u)', 'robot y (u)')]
    assert np.std(robot) > 3
    assert np.abs(np.corrcoef(robot, scored.targets.T)[:2, 2:]).max() < 0.15


def test_a_killed_run_is_finished_by_the_same_command_to_the_same_bytes(throws, tmp_path):
    command = ('generate', 'distractor', '-o', tmp_path, '--throws', 500, '--seed', 11)
    process = cli.start(*command)
    cli.wait_until(lambda: any(tmp_path.glob('piece-*.zip')))
    workers = process.children(recursive=True)
    process.kill()
    process.communicate()
    cli.assert_ended(workers)
    assert 100 <= len(Dataset(tmp_path)) < 500
    assert cli.figures(*command)['episodes'] == 500
    files = [
        {p.name: p.read_bytes() for p in folder.iterdir()} for folder in (tmp_path, throws.path)
    ]
    assert files[0] == files[1]


def test_other_throws_need_append_or_overwrite(tmp_path):
    scene = load_scene('empty')
    generate(scene, tmp_path, 3, seed=0)
    for count, seed in ((4, 0), (3, 1)):
        with pytest.raises(SrlError, match='--overwrite'):
            generate(scene, tmp_path, count, seed)
    generate(scene, tmp_path, 2, seed=1, append=True)
    assert len(Dataset(tmp_path)) == 5
    generate(scene, tmp_path, 1, seed=2, overwrite=True)
    assert len(Dataset(tmp_path)) == 1


def test_a_ball_that_leaves_the_picture_is_reported(tmp_path, caplog):
    scene = load_scene('empty')
    generate(scene.replace(camera=scene.camera.replace(fov_deg=25)), tmp_path, 1, seed=0)
    assert re.search(r'leaves the picture in [67]\d\.\d% of throws', caplog.text)


@pytest.mark.slow
def test_the_other_targets_are_what_the_simulated_ball_does(tmp_path):
    for target in ('landing-time', 'path'):
        cli.figures(
            'generate', 'empty', '-o', tmp_path / target, '--throws', 20, '--target', target
        )
    timed, path = Dataset(tmp_path / 'landing-time'), Dataset(tmp_path / 'path')

    def after(dataset, frames, ahead_s):
        state = np.column_stack([*dataset.truth.values()])[frames]
        return state[:, :3] + state[:, 3:6] * ahead_s - np.array([0, 0, 9.81 / 2]) * ahead_s**2

    windows = find_windows(timed)
    assert (windows.scored == windows.present).all()
    windows = windows[windows.present]
    landed = after(timed, windows.end, windows.targets[:, 2:])
    np.testing.assert_allclose(landed[:, :2], windows.targets[:, :2], atol=1e-3)
    np.testing.assert_allclose(landed[:, 2], 0.5, atol=1e-3)
    assert timed.task.target.units == ('u', 'u', 's')

    windows = find_windows(path)
    windows = windows[windows.present]
    assert after(path, windows.end, 1)[:, 2].min() >= 0.499
    places = [after(path, windows.end, step / 10) for step in range(1, 11)]
    np.testing.assert_allclose(np.hstack(places), windows.targets, atol=1e-3)


@pytest.mark.slow
def test_appending_while_overwriting_is_refused_and_two_appends_at_once_both_land(tmp_path):
    generate(load_scene('empty'), tmp_path, 1, seed=0)
    with pytest.raises(SrlError, match='only one'):
        generate(load_scene('empty'), tmp_path, 1, seed=1, append=True, overwrite=True)
    command = ('generate', 'empty', '-o', tmp_path, '--throws', 40, '--append', '--seed')
    assert [process.wait(120) for process in [cli.start(*command, n) for n in (1, 2)]] == [0, 0]
    assert Dataset(tmp_path).summary()['episodes'] == 81


@pytest.mark.filterwarnings('error')
def test_a_flight_just_long_enough_shows_the_ball_in_every_scored_frame(tmp_path):
    scene = load_scene('lab')
    generate(scene.replace(ball=scene.ball.replace(flight_s=(0.7, 0.7))), tmp_path, 3, seed=0)
    dataset = Dataset(tmp_path)
    heights = dataset.truth['ball z (m)'][dataset.labels == Label.SCORING_ONLY]
    assert len(heights) == 9 and ((heights > 0.5) & (heights < 2)).all()
