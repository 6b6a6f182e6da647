import pytest

from srl import SrlError
from srl_sim.scene import REFERENCE_SCENES, load_scene
from srl_tasks.catching.closed_loop import catch, run


@pytest.mark.slow
@pytest.mark.parametrize('scene', REFERENCE_SCENES)
def test_the_shipped_model_catches_in_every_scene(scene):
    result = run(load_scene(scene), 'default', 'model', seed=21, first_throw=0, throws=6)
    assert (result.caught, len(result.errors)) == (6, 6)
    assert max(result.errors) < 1
    assert result.stray_estimates < 0.03 * result.estimates


@pytest.mark.slow
def test_a_seed_repeats_the_loop_and_the_baselines_bracket_it():
    first, second = (catch(load_scene('empty'), 'default', 4, 5, baselines=True) for _ in range(2))
    assert first == second
    assert [rate['caught'] for rate in first['baselines'].values()] == [4, 0]
    assert first['interval_95'] == pytest.approx([0.51, 1], abs=0.01)


@pytest.mark.slow
def test_nothing_is_predicted_for_the_blue_ball_alone():
    scene = load_scene('distractor')
    scene = scene.replace(ball=scene.ball.replace(visible=False))
    assert run(scene, 'default', 'model', seed=22, first_throw=0, throws=15).estimates == 0


def test_an_arm_that_is_told_the_landing_point_catches_throw_after_throw():
    scene = load_scene('arm')
    assert run(scene, '', 'true_landing_point', seed=2, first_throw=0, throws=4).caught == 4
    assert run(scene, '', 'standing_still', seed=2, first_throw=0, throws=2).caught == 0


def test_a_model_in_other_units_is_refused():
    with pytest.raises(SrlError, match="'m'"):
        catch(load_scene('empty').replace(unit='m'), 'default', 1, 0, baselines=False)
