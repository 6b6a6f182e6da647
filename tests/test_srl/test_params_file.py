import pytest

from srl import SrlError
from srl.launches import DDS_PROFILE, CatchReal, CatchSim, Record, Replay

CAUTION = '{ros__parameters: {dry_run: true, max_speed: 1e-1}}'


@pytest.fixture
def written(tmp_path):
    def write(text):
        (path := tmp_path / 'params.yaml').write_text(text)
        return str(path)

    return write


def catcher_of(path, **arguments):
    arguments = {'model': 'default', 'metres_per_unit': 0.1, 'namespace': 'Robot'} | arguments
    return CatchReal(params_file=path, **arguments).nodes()[1].parameters


@pytest.mark.parametrize(
    'text',
    [
        f'catcher: {CAUTION}',
        f'/*/catcher: {CAUTION}',
        f'/Robot/**: {CAUTION}',
        f'/**: {CAUTION}',
        f'/**/catcher: {CAUTION}',
        f'/Robot/catcher: {CAUTION}',
        f'Robot: {{catcher: {CAUTION}}}',
        f'/**: {{catcher: {CAUTION}}}',
        f'/**: {{ros__parameters: {{dry_run: false}}}}\ncatcher: {CAUTION}',
        f'encoder:\n  ros__parameters:\ncatcher: {CAUTION}',
    ],
)
def test_a_section_that_names_the_catcher_reaches_it(written, text):
    parameters = catcher_of(written(text))
    assert (parameters['dry_run'], parameters['max_speed']) == (True, 0.1)


@pytest.mark.parametrize(
    ('text', 'named'),
    [
        (f'srl_catcher: {CAUTION}', 'srl_catcher matches no node .*/Robot/catcher'),
        (f'/robot/catcher: {CAUTION}', 'matches no node'),
        (f'/catcher: {CAUTION}', 'matches no node'),
        (f'/*/*/catcher: {CAUTION}', 'matches no node'),
        (f'catch*: {CAUTION}', 'matches no node'),
        (f'encoder: {{ros__parameters: {{}}, catcher: {CAUTION}}}', 'encoder/catcher matches no'),
        (f'encoder: {CAUTION}', 'section encoder takes dry_run'),
        ('/**: {ros__parameters: {dryrun: true}}', 'did you mean dry_run'),
        ('catcher: {ros__parameters: {limits: {max_speed: 0.1}}}', 'takes limits'),
        ('catcher:\n  ros__parameters:\n  dry_run: true', 'dry_run is out of place'),
        ('catcher:\n  ros__parameters:\n    fence: 2\n  dry_run: true', 'dry_run is out of place'),
        ('catcher:\nros__parameters:\n  dry_run: true', 'catcher is out of place'),
        ('ros__parameters:\n  dry_run: true', 'ros__parameters is out of place'),
        ('catcher:\n  ros_parameters:\n    dry_run: true', 'dry_run is out of place'),
        ('catcher: {ros__parameters: {dry_run: true, dry_run: false}}', 'given twice'),
        ('catcher: {ros__parameters: {dry_run: ture}}', 'dry_run: .*boolean'),
        ('catcher:\n  ros__parameters:\n    max_speed:', 'max_speed: .*number'),
    ],
)
def test_what_would_reach_no_node_is_refused(written, text, named):
    with pytest.raises(SrlError, match=named):
        catcher_of(written(text))


def test_an_argument_wins_over_the_file_even_when_it_equals_its_default(written):
    path = written(
        'sim: {ros__parameters: {seed: 5, throws: 7}}\ncatcher: {ros__parameters: {max_speed: 2}}'
    )
    sim, _, catcher = CatchSim(params_file=path, throws=10).nodes()
    assert (sim.parameters['seed'], sim.parameters['throws']) == (5, 10)
    assert catcher.parameters['max_speed'] == 2
    path = written('catcher: {ros__parameters: {drive: differential, metres_per_unit: 2}}')
    parameters = catcher_of(path, drive='holonomic')
    assert (parameters['drive'], parameters['metres_per_unit']) == ('holonomic', 0.1)


def test_the_launch_checks_the_values_that_the_nodes_get(written, tmp_path):
    path = written('/*/catcher: {ros__parameters: {metres_per_unit: 0.2}}')
    launch = CatchReal(model='default', namespace='robot', params_file=path)
    assert launch.nodes()[1].parameters['metres_per_unit'] == 0.2
    with pytest.raises(SrlError, match='007 is not a model'):
        CatchSim(params_file=written('/**: {ros__parameters: {model: 007}}')).nodes()
    path = written('sim: {ros__parameters: {throws: 7}}')
    sim, _ = Record(bag=str(tmp_path / 'bag'), params_file=path).nodes()
    assert sim.parameters['throws'] == 7


def test_a_file_cannot_set_what_would_hang_the_launch(written):
    with pytest.raises(SrlError, match='lockstep:='):
        CatchSim(params_file=written('sim: {ros__parameters: {lockstep: true}}')).nodes()
    with pytest.raises(SrlError, match="player node's wait_for"):
        Replay(bag='bag', params_file=written('/**: {ros__parameters: {wait_for: x}}')).nodes()


@pytest.mark.parametrize(('name', 'drive'), [('robot.yaml', 'holonomic'), ('arm.yaml', 'arm')])
def test_the_template_holds_the_defaults(name, drive):
    from srl_catcher.node import Parameters

    parameters = catcher_of(str(DDS_PROFILE.with_name(name)))
    del parameters['use_sim_time'], parameters['metres_per_unit'], parameters['averaged_estimates']
    assert 'max_speed' in parameters
    assert Parameters(**parameters).model_dump() == Parameters(drive=drive).model_dump()
