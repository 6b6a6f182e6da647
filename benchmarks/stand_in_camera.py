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
        if self._rng.random() < DROP_SHARE:
            return
        bgr = cv2.cvtColor(decode(image), cv2.COLOR_RGB2BGR)
        wide = cv2.copyMakeBorder(bgr, 0, 0, 80, 80, cv2.BORDER_REPLICATE)
        jpeg = cv2.imencode('.jpg', wide, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        header = Header(stamp=to_stamp(to_seconds(image.header.stamp) + CLOCK_OFFSET_S))
        message = CompressedImage(
            header=header, format='jpeg', data=array.array('B', jpeg.tobytes())
        )
        self._waiting.append((due_s, message))


if __name__ == '__main__':
    run_node(StandInCamera)
