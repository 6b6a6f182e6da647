import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl.inspection import describe
from srl_common.errors import SrlError
from srl_sim.camera import Pinhole
from srl_sim.scene import BUILT_IN, Marker, Objects, Variation, load_scene
from srl_sim.simulation import Simulation
from srl_sim.throws import draw_throw
from srl_sim.world import World


def clean(name, size_px=192, **camera):
    scene = load_scene(name)
    return scene.replace(
        variation=Variation(),
        objects=Objects(),
        camera=scene.camera.replace(**camera),
        window=scene.window.replace(size_px=size_px),
    )


def opencv_pixels(camera, points, size_px=None):
    local = (np.array(points, float) - camera.position) @ camera.axes.T
    lens = camera.matrix(size_px), np.array(camera.distortion)
    return cv2.projectPoints(local, np.zeros(3), np.zeros(3), *lens)[0][:, 0]


def ball_weights(world, position, velocity=(0, 0, 0)):
    world.remove_balls()
    without = world.render().astype(float)
    world.put_ball(np.array(position, float), np.array(velocity, float))
    return np.abs(world.render() - without)[..., 2]


def centre_of(weights):
    return [np.average(index, weights=weights) for index in np.indices(weights.shape)[::-1]]


@pytest.mark.parametrize(('aspect', 'shape'), [((4, 3), (192, 256)), ((16, 9), (192, 341))])
def test_camera_info_gives_the_balls_place_through_the_lens(aspect, shape):
    scene = clean('lab_tennis', aspect=aspect).replace(floor_texture=0)
    with World(scene.replace(ball=scene.ball.replace(color=(0, 0, 0)))) as world:
        for point in ([1.1, 1.3, 1.6], [-1.0, -1.4, 0.2], [0.3, 0, 1.0]):
            weights = ball_weights(world, point)
            assert weights.shape == shape
            expected = opencv_pixels(world.camera, [point])[0]
            np.testing.assert_allclose(centre_of(weights), expected, atol=0.3)
            np.testing.assert_allclose(world.camera.project(np.array(point))[0], expected + 0.5)


def test_camera_info_scales_with_the_picture():
    small, large = (Pinhole(clean('lab_tennis', size_px)) for size_px in (192, 480))
    np.testing.assert_allclose(small.matrix((640, 480)), large.matrix())


def test_a_moving_ball_is_blurred_and_seen_when_its_row_is_read():
    scene = clean('lab_tennis', exposure_s=0.03, readout_s=0.06)
    point, velocity = np.array([0, 0, 2.0]), np.array([4.0, 4, 0])
    with World(scene) as world:
        still, moving = ball_weights(world, point), ball_weights(world, point, velocity)
        np.testing.assert_allclose(world.ball_state(), [point, velocity])
        delay_s = 0.06 * (centre_of(still)[1] / 192 - 0.5)
        expected = opencv_pixels(world.camera, [point + velocity * delay_s])[0]
    assert delay_s < -0.015
    np.testing.assert_allclose(centre_of(moving), expected, atol=0.5)
    assert moving.any(axis=0).sum() > still.any(axis=0).sum() + 5
    assert moving.sum() == pytest.approx(still.sum(), rel=0.2)


def test_a_monochrome_camera_gives_grey_pictures():
    with World(load_scene('lab_mono')) as world:
        Simulation(world, 0).step()
        rgb = world.render()
    assert rgb.std() > 10
    assert (rgb == rgb[..., :1]).all()


def test_opencv_finds_the_marker_with_its_axes_along_the_fields():
    with World(clean('lab_tennis', 480).replace(marker=Marker(size=0.4))) as world:
        world.base.position = 1 + 1j
        rgb, camera = world.render(), world.camera
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    if hasattr(cv2.aruco, 'ArucoDetector'):
        corners, ids, _ = cv2.aruco.ArucoDetector(markers).detectMarkers(rgb)
    else:
        corners, ids, _ = cv2.aruco.detectMarkers(rgb, markers)
    assert ids.ravel().tolist() == [0]
    expected = [(-0.2, 0.2, 0), (0.2, 0.2, 0), (0.2, -0.2, 0), (-0.2, -0.2, 0)]
    np.testing.assert_allclose(corners[0][0], opencv_pixels(camera, expected), atol=2.5)


@given(st.integers(0, 10**6))
def test_the_ball_leaves_the_hand_on_its_flight(seed):
    throw = draw_throw(load_scene('lab_person'), np.random.default_rng(seed))
    position, velocity = throw.walk.ball(0)
    np.testing.assert_allclose(position, throw.flight.start)
    np.testing.assert_allclose(velocity, throw.flight.velocity, atol=0.01)
    assert np.linalg.norm(throw.walk.limbs(0)[-1, 0] - position) < 0.06


def test_the_person_walks_on_from_throw_to_throw_in_a_fixed_room():
    scene = load_scene('lab_person')
    with World(scene.replace(objects=scene.objects.replace(layout_seed=1))) as world:
        simulation, heads, layouts = Simulation(world, 0, throws=3), [], []
        while not simulation.finished:
            tick = simulation.step()
            heads.append(world._walk.limbs(world._walk_s)[0, 0])
            if tick.release:
                assert np.linalg.norm(world.ball_state()[0] - tick.release.position) < 0.15
                layouts.append((simulation._throw.objects, simulation._throw.lying_balls))
        quick, whole = (world.render(whole).astype(int) for whole in (False, True))
    assert np.linalg.norm(np.diff(heads, axis=0), axis=1).max() < 3 / scene.camera.rate_hz
    assert layouts == [layouts[0]] * 3
    assert len(layouts[0][1]) == 6
    assert (np.abs(quick - whole).max(axis=2) > 25).sum() <= 2


def test_a_stroll_carries_the_ball_about_and_throws_nothing():
    with World(load_scene('lab_person')) as world:
        simulation, places = Simulation(world, 0, stroll_s=10), []
        while not simulation.finished:
            assert simulation.step().release is None
            places.append(world.ball_state()[0])
    assert np.ptp(places, axis=0).min() > 0.5
    assert np.min(places, axis=0)[2] > 0.6


@pytest.mark.parametrize('name', [path.stem for path in sorted(BUILT_IN.glob('*.yaml'))])
def test_inspect_gives_a_file_of_the_same_scene(name, tmp_path):
    path = tmp_path / f'{name}.yaml'
    path.write_text(describe(type(path)(name))['scene_file'])
    assert load_scene(path) == load_scene(name)


@pytest.mark.parametrize(
    ('content', 'named'),
    [
        ('camera: {aspect: 4:3}', 'camera.aspect'),
        ('camera: {aspect: [9, 1]}', 'at most 3 to 1'),
        ('camera: {distortion: [-2, 0, 0, 0, 0]}', 'distortion is too strong'),
        ('person: {}', 'ball.launch_height'),
        ('base: lab_person\nperson: {distance_fields: [1, 2]}', 'outside the room'),
    ],
)
def test_an_impossible_camera_or_person_is_refused(tmp_path, content, named):
    (tmp_path / 'scene.yaml').write_text(content)
    with pytest.raises(SrlError, match=named):
        load_scene(tmp_path / 'scene.yaml')
