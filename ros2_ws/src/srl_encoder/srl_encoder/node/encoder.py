"""The encoder as a ROS node: cameras and sensors in; state and prediction out."""

import time
from collections import deque
from functools import partial
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header

from srl_common import images
from srl_common.errors import SrlError
from srl_common.ros import LOSSLESS, Acknowledger, SrlNode, image_message, sensor_qos
from srl_common.stamps import StampAge, to_seconds
from srl_common.task import FUTURE, Camera
from srl_encoder.alignment import Aligner, Moment
from srl_encoder.encoder import Encoder, Status
from srl_encoder.estimate import Estimate
from srl_encoder.frames import halving
from srl_encoder.node.inputs import IMAGE_TYPES, SENSOR_QOS, CameraReader, Input, to_rgb
from srl_encoder.node.landing import role_topics
from srl_encoder.node.parameters import Parameters
from srl_encoder.overlay.overlay import Overlay
from srl_encoder.sensor_fields import SensorReader

# Frames older than this on arrival are reported.
LATE_S = 0.5
DISCOVERY_PERIOD_S = 0.1


class EncoderNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('encoder')
        self._settings = settings = self.parameters(Parameters)
        self._encoder = Encoder.load(settings.model)
        self._window, self._target = self._encoder.card.task.window, self._encoder.card.task.target
        self._bridge = CvBridge()
        self._latents = self.create_publisher(JointState, 'latent', LOSSLESS)
        self._predictions = self.create_publisher(JointState, 'prediction', LOSSLESS)
        self._role_topics = role_topics(self, self._target)
        self._debug_images = self.create_publisher(Image, 'debug_image', 1)
        self._overlay = Overlay(self._encoder)
        self._acknowledge = Acknowledger(self, settings.lockstep)
        self._aligner = Aligner(self._window)
        self._first = self._window.cameras[0].name
        self._cameras: dict[str, CameraReader] = {}
        self._sensors: dict[str, SensorReader] = {}
        self._inputs: dict[str, Input] = {}
        self._listen()
        self._skipped = self._moments = self._reported_moments = 0
        self._reported_drops = self._aligner.dropped.copy()
        self._fault = ''
        self._age = StampAge(settings.clock_offset_s)
        self._latency_s = 0.0
        # The camera's clock less the monotonic one, which is quicker to read.
        self._clock_ahead_s = 0.0
        self._arrivals_s: deque[float] = deque(maxlen=30)
        self._work_s: deque[float] = deque(maxlen=30)
        self.diagnose(self._report)

    def _listen(self) -> None:
        settings, window = self._settings, self._window
        reliable = settings.reliable or settings.lockstep
        for name, topic in settings.camera_topics(window).items():
            self._cameras[name] = CameraReader(self, settings.clock_offset_s)
            callback = partial(self._on_image, name)
            self._inputs[name] = Input(self, topic, sensor_qos(reliable), callback)
        fields = settings.sensor_fields(window)
        for sensor in window.sensors:
            self._sensors[sensor.name] = SensorReader(sensor, fields[sensor.name])
            callback, qos = (
                partial(self._on_sensor, sensor.name),
                LOSSLESS if reliable else SENSOR_QOS,
            )
            self._inputs[sensor.name] = Input(self, fields[sensor.name].topic, qos, callback)
        if len(window.cameras) == 1 and not settings.cameras:
            self._inputs[self._first].subscribe(IMAGE_TYPES[settings.compressed])
        if not all(each.type for each in self._inputs.values()):
            self.every(DISCOVERY_PERIOD_S, self._discover)

    def _discover(self) -> None:
        for name, each in self._inputs.items():
            if not each.type and (kind := each.published_type()):
                if name in self._cameras and kind not in IMAGE_TYPES:
                    raise SrlError(f'{each.topic} is of type {kind}; {self._other_cameras()}')
                each.subscribe(kind)

    def _on_image(self, name: str, message: Any) -> None:
        arrival_s, stamp_s = time.monotonic(), to_seconds(message.header.stamp)
        if name == self._first:
            now_s = self.now_s()
            self._age.observe(stamp_s, now_s)
            self._clock_ahead_s = now_s + self._settings.clock_offset_s - arrival_s
            self._arrivals_s.append(arrival_s)
        for at_s, picture in self._cameras[name].read(message):
            for moment in self._aligner.add(name, at_s, picture):
                self._encode(moment)
        self._acknowledge(message.header.stamp)

    def _on_sensor(self, name: str, message: Any) -> None:
        stamp_s, numbers = self._sensors[name].read(message, self.now_s())
        for moment in self._aligner.add(name, stamp_s + self._settings.clock_offset_s, numbers):
            self._encode(moment)
        if hasattr(message, 'header'):
            self._acknowledge(message.header.stamp)

    def _encode(self, moment: Moment) -> None:
        start_s, header = time.monotonic(), moment.pictures[self._first].header
        self._moments += 1
        try:
            pictures = {each.name: self._rgb(each, moment) for each in self._window.cameras}
        except images.BrokenFrame as error:
            self._skipped += 1
            self._fault = str(error)
            self.get_logger().warning(f'Skipped a frame: {error}', throttle_duration_sec=5)
            return
        self._fault = ''
        if estimate := self._encoder.push(pictures, moment.stamp_s, moment.sensors or None):
            self._publish(estimate, header)
        if self._debug_images.get_subscription_count():
            picture = self._overlay.draw(pictures[self._first], moment.stamp_s, estimate)
            self._debug_images.publish(image_message(picture, header))
        end_s = time.monotonic()
        self._work_s.append(end_s - start_s)
        self._latency_s = end_s + self._clock_ahead_s - moment.stamp_s

    def _rgb(self, camera: Camera, moment: Moment) -> np.ndarray:
        image = moment.pictures[camera.name].image
        try:
            return to_rgb(image, self._bridge, camera.bits, halving(self._encoder.card, camera))
        except images.UnusableCamera as error:
            topic = self._inputs[camera.name].topic
            raise SrlError(f'{topic}: {error}; {self._other_cameras()}') from None

    def _publish(self, estimate: Estimate, source: Header) -> None:
        header = Header(stamp=source.stamp, frame_id=self._target.frame_id)
        encoder = self._encoder
        if self._role_topics:
            self._role_topics.publish(estimate, header)
        if self._target.role != FUTURE:
            values = encoder.prediction_values(estimate)
            self._predictions.publish(
                JointState(header=header, name=encoder.prediction_names, position=values)
            )
        self._latents.publish(
            JointState(header=source, name=encoder.latent_names, position=estimate.latent.tolist())
        )

    def _other_cameras(self) -> str:
        own = [self._inputs[name].topic for name in self._cameras]
        others = [
            name
            for name, types in self.get_topic_names_and_types()
            if name not in own and types[0] in IMAGE_TYPES
        ]
        return f'other image topics: {", ".join(others) or "none"}'

    def _report(self) -> tuple[bytes, str, dict[str, Any]]:
        moments, self._reported_moments = self._moments - self._reported_moments, self._moments
        drops = self._aligner.dropped - self._reported_drops
        self._reported_drops = self._aligner.dropped.copy()
        values = self._figures()
        if silence := self._silence():
            return DiagnosticStatus.ERROR, silence, values
        if drops.total() > moments / 10:
            name = drops.most_common(1)[0][0]
            level = DiagnosticStatus.WARN if moments else DiagnosticStatus.ERROR
            return level, self._why_unaligned(name), values
        if self._fault:
            return DiagnosticStatus.WARN, self._fault, values
        status = self._encoder.status
        if status is Status.UNFAMILIAR:
            return DiagnosticStatus.ERROR, status.value, values
        # In lockstep the source waits for this node, however long that takes.
        if self._age.age_s > LATE_S and not self._settings.lockstep:
            return DiagnosticStatus.WARN, f'{self._age.explain("frames")}; {status.value}', values
        if not self._moments:
            return DiagnosticStatus.WARN, 'waiting for a keyframe, or for the other streams', values
        return DiagnosticStatus.OK, status.value, values

    def _silence(self) -> str:
        silent = {name: each.topic for name, each in self._inputs.items() if each.is_silent}
        parts = [
            f'no {"frames" if name in self._cameras else "messages"} on {topic}'
            for name, topic in silent.items()
        ]
        if silent.keys() & self._cameras.keys():
            parts.append(self._other_cameras())
        return '; '.join(parts)

    def _why_unaligned(self, name: str) -> str:
        topic = self._inputs[name].topic
        if name in self._sensors and (unheard := self._sensors[name].unheard):
            return f'the messages on {topic} lack {", ".join(unheard[:5])}'
        return (
            f'frames are dropped, with no sample on {topic} near their stamps: check its rate, '
            'and its clock (clock_offset_s)'
        )

    def _figures(self) -> dict[str, Any]:
        values: dict[str, Any] = {
            'frames': self._cameras[self._first].messages,
            'skipped': self._skipped,
        }
        if len(self._inputs) > 1:
            values['unaligned'] = self._aligner.dropped.total()
        if self._inputs[self._first].is_silent:
            return values
        if len(self._arrivals_s) > 1:
            periods_s = np.diff(self._arrivals_s)
            values['rate_hz'] = round(1 / periods_s.mean(), 1)
            expected = np.maximum((periods_s / np.median(periods_s)).round(), 1).sum()
            values['dropped_percent'] = round(100 * (1 - len(periods_s) / expected))
        if self._work_s:
            values['latency_ms'] = round(1e3 * self._latency_s, 1)
            values['processing_ms'] = round(1e3 * float(np.mean(self._work_s)), 2)
        if self._age.on_another_clock:
            values['clock'] = self._age.explain('frames')
        return values
