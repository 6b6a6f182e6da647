"""The encoder as a ROS node: camera images in; state, prediction and landing point out."""

import time
from collections import deque
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, PointStamped, PoseWithCovarianceStamped
from pydantic import Field
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Header

from srl_common import images
from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.ros import LOSSLESS, Acknowledger, SrlNode, image_message, run_node, sensor_qos
from srl_common.stamps import to_seconds
from srl_encoder.debug_image import draw_debug_image
from srl_encoder.encoder import Encoder, Status
from srl_encoder.estimate import Estimate
from srl_encoder.landing import LANDING

IMAGE_TYPES = ('sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage')
BRIDGED_CHANNELS = {'rgb8': 3, 'bgr8': 3, 'rgba8': 4, 'bgra8': 4, 'mono8': 1}
SILENCE_S = 1.0


class Parameters(Config):
    model: str = Field('default', description='A model folder, or "default".')
    compressed: bool = Field(False, description='Read CompressedImage, not Image.')
    reliable: bool = Field(False, description='Subscribe reliably; best-effort hears any camera.')
    lockstep: bool = Field(False, description='Subscribe reliably and acknowledge each frame.')


def to_rgb(message: Any, bridge: CvBridge) -> np.ndarray:
    """Plain 8-bit images go through cv_bridge, which would misread padded or short ones."""
    channels = BRIDGED_CHANNELS.get(getattr(message, 'encoding', ''))
    plain = channels and message.step == message.width * channels
    if not plain or not 0 < message.height * message.step == len(message.data):
        return images.decode(message)
    images.check_size(message.width, message.height)
    return images.as_rgb(bridge.imgmsg_to_cv2(message), message.encoding)


class EncoderNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('encoder')
        settings = self.parameters(Parameters)
        self._encoder = Encoder.load(settings.model)
        self._target = self._encoder.card.task.target
        self._bridge = CvBridge()
        self._latents = self.create_publisher(JointState, 'latent', LOSSLESS)
        self._predictions = self.create_publisher(JointState, 'prediction', LOSSLESS)
        if self._target.role == LANDING:
            self._points = self.create_publisher(PointStamped, 'landing_point', LOSSLESS)
            self._estimates = self.create_publisher(
                PoseWithCovarianceStamped, 'landing_estimate', LOSSLESS
            )
        self._debug_images = self.create_publisher(Image, 'debug_image', 1)
        self._acknowledge = Acknowledger(self, settings.lockstep)
        self._camera = self.create_subscription(
            CompressedImage if settings.compressed else Image,
            'camera/image_raw/compressed' if settings.compressed else 'camera/image_raw',
            self._on_image,
            sensor_qos(settings.reliable or settings.lockstep),
        )
        self._frames = self._skipped = 0
        self._fault = ''
        self._age_s = 0.0
        self._arrivals_s: deque[float] = deque(maxlen=30)
        self._work_s: deque[float] = deque(maxlen=30)
        self.diagnose(self._report)

    def _on_image(self, message: Any) -> None:
        arrival_s = time.monotonic()
        self._frames += 1
        try:
            estimate = self._encoder.push(to_rgb(message, self._bridge), self._stamp_s(message))
        except images.BrokenFrame as error:
            self._skipped += 1
            self._fault = str(error)
            self.get_logger().warning(f'Skipped a frame: {error}', throttle_duration_sec=5)
        except images.UnusableCamera as error:
            raise SrlError(f'{self._camera.topic_name}: {error}; {self._other_cameras()}') from None
        else:
            self._fault = ''
            if estimate:
                self._publish(estimate, message.header)
            if self._debug_images.get_subscription_count():
                picture = draw_debug_image(self._encoder, estimate)
                self._debug_images.publish(image_message(picture, message.header))
        self._acknowledge(message.header.stamp)
        self._arrivals_s.append(arrival_s)
        self._work_s.append(time.monotonic() - arrival_s)
        self._age_s = self.now_s() - to_seconds(message.header.stamp)

    def _stamp_s(self, message: Any) -> float:
        stamp_s = to_seconds(message.header.stamp)
        # A video or a simulation may really begin at zero.
        if stamp_s or self._frames == 1:
            return stamp_s
        self.get_logger().warning('The images have no stamps: using their arrival time.', once=True)
        return self.now_s()

    def _publish(self, estimate: Estimate, source: Header) -> None:
        header = Header(stamp=source.stamp, frame_id=self._target.frame_id)
        encoder = self._encoder
        values = encoder.prediction_values(estimate)
        if self._target.role == LANDING:
            point = Point(x=values[0], y=values[1])
            self._points.publish(PointStamped(header=header, point=point))
            pose = PoseWithCovarianceStamped(header=header)
            pose.pose.pose.position = point
            pose.pose.covariance.reshape(6, 6)[:2, :2] = estimate.covariance[:2, :2]
            self._estimates.publish(pose)
        self._predictions.publish(
            JointState(header=header, name=encoder.prediction_names, position=values)
        )
        self._latents.publish(
            JointState(header=source, name=encoder.latent_names, position=estimate.latent.tolist())
        )

    def _other_cameras(self) -> str:
        others = [
            name
            for name, types in self.get_topic_names_and_types()
            if name != self._camera.topic_name and types[0] in IMAGE_TYPES
        ]
        return f'other image topics: {", ".join(others) or "none"}'

    def _report(self) -> tuple[bytes, str, dict[str, Any]]:
        arrivals_s = self._arrivals_s
        values: dict[str, Any] = {'frames': self._frames, 'skipped': self._skipped}
        if not arrivals_s or time.monotonic() - arrivals_s[-1] > SILENCE_S:
            silence = f'no frames on {self._camera.topic_name}; {self._other_cameras()}'
            return DiagnosticStatus.ERROR, silence, values
        if len(arrivals_s) > 1:
            periods_s = np.diff(arrivals_s)
            values['rate_hz'] = round(1 / periods_s.mean(), 1)
            expected = np.maximum((periods_s / np.median(periods_s)).round(), 1).sum()
            values['dropped_percent'] = round(100 * (1 - len(periods_s) / expected))
        values['latency_ms'] = round(1e3 * self._age_s, 1)
        values['processing_ms'] = round(1e3 * float(np.mean(self._work_s)), 2)
        if self._fault:
            return DiagnosticStatus.WARN, self._fault, values
        status = self._encoder.status
        level = DiagnosticStatus.ERROR if status is Status.UNFAMILIAR else DiagnosticStatus.OK
        return level, status.value, values


def main() -> None:
    run_node(EncoderNode)


if __name__ == '__main__':
    main()
