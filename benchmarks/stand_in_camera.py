"""As bad as a real camera: turns the simulator's frames into late, lossy JPEGs."""

import array
import time
from collections import deque

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from srl_common.images import decode
from srl_common.ros import SPIN_TIMEOUT_S, SrlNode, run_node, sensor_qos, to_stamp
from srl_common.stamps import to_seconds

DROP_SHARE, DELAY_S, CLOCK_OFFSET_S, JPEG_QUALITY = 0.1, 0.08, 1_234_567.0, 90
# The standard deviation of a stamp's error.
JITTER_S = 0.003


def spoiled(
    rgb: np.ndarray, time_s: float, rng: np.random.Generator
) -> tuple[float, np.ndarray] | None:
    """The stamp and the 4:3 JPEG of a frame; None for one that is dropped."""
    if rng.random() < DROP_SHARE:
        return None
    bgr, border = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (len(rgb) * 4 // 3 - rgb.shape[1]) // 2
    wide = cv2.copyMakeBorder(bgr, 0, 0, border, border, cv2.BORDER_REPLICATE)
    jpeg = cv2.imencode('.jpg', wide, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return time_s + CLOCK_OFFSET_S + rng.normal(0, JITTER_S), jpeg.ravel()


class StandInCamera(SrlNode):
    def __init__(self) -> None:
        super().__init__('camera')
        qos = sensor_qos(reliable=False)
        self._publisher = self.create_publisher(CompressedImage, 'rig/image/compressed', qos)
        self.create_subscription(Image, 'camera/image_raw', self._on_image, qos)
        self._rng = np.random.default_rng(0)
        self._waiting: deque[tuple[float, CompressedImage]] = deque()

    def work(self) -> float:
        while self._waiting and self._waiting[0][0] <= time.monotonic():
            self._publisher.publish(self._waiting.popleft()[1])
        return max(self._waiting[0][0] - time.monotonic(), 0) if self._waiting else SPIN_TIMEOUT_S

    def _on_image(self, image: Image) -> None:
        due_s = time.monotonic() + DELAY_S
        if frame := spoiled(decode(image), to_seconds(image.header.stamp), self._rng):
            header, data = Header(stamp=to_stamp(frame[0])), array.array('B', frame[1].tobytes())
            self._waiting.append((due_s, CompressedImage(header=header, format='jpeg', data=data)))


if __name__ == '__main__':
    run_node(StandInCamera)
