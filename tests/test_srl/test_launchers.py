"""What holds under `srl launch` and `ros2 launch` alike."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.srv import GetParameters

from support import cli

needs_ros2 = pytest.mark.skipif(
    not (shutil.which('ros2') and os.getenv('COLCON_PREFIX_PATH')),
    reason='no ros2 launch: run pytest with ROS and the built workspace sourced',
)


def start_job(*command):
    """As a shell does: Ctrl-Z does nothing to a session of its own."""
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.STDOUT, 'text': True}
    cli.started.append(psutil.Popen(command, process_group=0, **pipes))
    return cli.started[-1]


@pytest.fixture(params=['srl', pytest.param('ros2', marks=needs_ros2)])
def launch(request):
    def start(name, *arguments):
        if request.param == 'srl':
            return start_job(*cli.SRL, 'launch', name, *arguments)
        return start_job('ros2', 'launch', 'srl', f'{name}.launch.py', *arguments)

    return start


def catcher_settings(ros):
    client = ros.node.create_client(GetParameters, 'catcher/get_parameters')
    ros.wait_until(client.service_is_ready)
    ros.spin(0.3)
    answer = client.call_async(GetParameters.Request(names=['dry_run', 'drive', 'fence']))
    ros.wait_until(answer.done)
    dry_run, drive, fence = answer.result().values
    return dry_run.bool_value, drive.string_value, fence.double_value


def interrupt(process):
    os.killpg(process.pid, signal.SIGINT)
    assert 'Traceback' not in process.communicate(timeout=30)[0]


def failure_of(process):
    output = process.communicate(timeout=90)[0]
    assert process.returncode == 1, output
    assert 'Traceback' not in output
    return output


@pytest.mark.parametrize('how', ['ctrl-z', 'stop'])
def test_suspending_the_launcher_stops_the_robot(launch, ros, how):
    process = launch('catch_sim', 'throws:=0', f'namespace:={ros.namespace}')
    commands = ros.listen(TwistStamped, 'cmd_vel')
    ros.wait_until(lambda: commands and commands[-1].twist != Twist())
    nodes = process.children()
    if how == 'ctrl-z':
        os.killpg(process.pid, signal.SIGTSTP)
    else:
        process.suspend()
    cli.assert_ended(nodes)
    ros.spin(0.3)
    assert commands[-1].twist == Twist()
    process.resume()
    assert "can't be suspended" in failure_of(process)


@pytest.mark.slow
def test_the_node_gets_the_file_and_the_arguments(launch, ros, tmp_path):
    path = tmp_path / 'robot.yaml'
    path.write_text(
        '/*/catcher:\n  ros__parameters: {dry_run: true, drive: differential, fence: 2}\n'
        f'{ros.namespace}/**:\n  ros__parameters: {{metres_per_unit: 0.1}}\n'
    )
    arguments = ('model:=default', 'drive:=holonomic', f'namespace:={ros.namespace}')
    process = launch('catch_real', f'params_file:={path}', *arguments)
    assert catcher_settings(ros) == (True, 'holonomic', 2)
    interrupt(process)


@pytest.mark.slow
def test_a_misspelt_section_or_argument_starts_no_node(launch, tmp_path):
    path = tmp_path / 'robot.yaml'
    path.write_text('srl_catcher: {ros__parameters: {dry_run: true}}')
    arguments = ('catch_real', 'model:=default', 'metres_per_unit:=0.1')
    assert 'matches no node' in failure_of(launch(*arguments, f'params_file:={path}'))
    assert 'dryrun: unknown' in failure_of(launch(*arguments, 'dryrun:=true'))


@pytest.mark.slow
def test_a_node_that_fails_fails_the_launch(launch, tmp_path):
    (tmp_path / 'file').touch()
    process = launch('catch_sim', 'lockstep:=true', f'record:={tmp_path / "file" / "bag"}')
    assert 'the recorder node failed' in failure_of(process)


@needs_ros2
def test_an_including_file_can_push_a_namespace_and_set_what_was_not_given(ros, tmp_path):
    (tmp_path / 'robot.yaml').write_text(
        f'{ros.namespace}/catcher: {{ros__parameters: {{fence: 2, metres_per_unit: 0.1}}}}'
    )
    (tmp_path / 'own.launch.xml').write_text(f"""
        <launch>
          <push_ros_namespace namespace="{ros.namespace}"/>
          <set_parameter name="dry_run" value="true"/>
          <set_parameter name="drive" value="differential"/>
          <include file="$(find-pkg-share srl)/launch/catch_real.launch.py">
            <arg name="model" value="default"/>
            <arg name="drive" value="holonomic"/>
            <arg name="params_file" value="{tmp_path}/robot.yaml"/>
          </include>
        </launch>""")
    process = start_job('ros2', 'launch', tmp_path / 'own.launch.xml', 'its_own:=1')
    assert catcher_settings(ros) == (True, 'holonomic', 2)
    interrupt(process)
