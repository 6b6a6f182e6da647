"""Starts real nodes, each in its own process, and talks to them from a node of the test's."""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from srl.launches import DDS_PROFILE, DDS_PROFILE_VARIABLES, MODULES
from srl_common.ros import LOSSLESS, image_message, to_stamp

_numbers = itertools.count()


class Harness:
    def __enter__(self):
        os.environ.update(dict.fromkeys(DDS_PROFILE_VARIABLES, str(DDS_PROFILE)))
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.namespace = f'/test_{os.getpid()}_{next(_numbers)}'
        self.node = rclpy.create_node('tester', namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._logs = {}
        return self

    def __exit__(self, *_):
        for process, log in self._logs.items():
            self.stop(process)
            log.close()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def start(self, name, **parameters):
        command = [sys.executable, '-P', '-m', MODULES[name], '--ros-args']
        command += ['-r', f'__ns:={self.namespace}']
        for key, value in parameters.items():
            command += ['-p', f'{key}:={value}']
        log = tempfile.TemporaryFile('a+')  # noqa: SIM115
        process = subprocess.Popen(command, stderr=log)
        self._logs[process] = log
        return process

    def stop(self, process):
        """Ctrl-C; returns what the node wrote."""
        process.send_signal(signal.SIGINT)
        process.wait(20)
        self._logs[process].seek(0)
        return self._logs[process].read()

    def listen(self, kind, topic, qos=LOSSLESS):
        heard = []
        subscription = self.node.create_subscription(kind, topic, heard.append, qos)
        self.wait_until(subscription.get_publisher_count)
        return heard

    def talk(self, kind, topic, qos=LOSSLESS):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait_until(publisher.get_subscription_count)
        self.spin(0.3)
        return publisher

    def spin(self, seconds):
        end_s = time.monotonic() + seconds
        while (left_s := end_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)

    def wait_until(self, condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline_s, 'timed out'
            self._executor.spin_once(0.01)


def image_at(rgb, stamp_s):
    return image_message(rgb, Header(stamp=to_stamp(stamp_s), frame_id='camera'))
