"""Publishes the images of a bag or video, with no `ros2 bag play` and for ROS 1 bags too."""

import array
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from pydantic import Field
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from srl_common.config import Config
from srl_common.images import is_compressed
from srl_common.ros import LOSSLESS, SPIN_TIMEOUT_S, Audience, SrlNode, run_node, to_stamp
from srl_common.stamps import to_seconds
from srl_data.sources.recordings import open_recording

# A longer pause in a recording is cut to this.
MAX_PAUSE_S = 1.0


class Parameters(Config):
    bag: str = Field('bag', description='A bag or a video.')
    topic: str = Field('', description="The image topic; by default, the bag's only one.")
    lockstep: bool = Field(False, description='Step on once each frame has been handled.')
    wait_for: str = Field('', description='Names of the nodes to wait for, with commas between.')


class PlayerNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('player')
        self._settings = settings = self.parameters(Parameters)
        self._files = ExitStack()
        recording = open_recording(Path(settings.bag), settings.topic or None)
        self._frames = self._files.enter_context(recording).undecoded_frames()
        self._next = next(self._frames, None)
        compressed = self._next is not None and is_compressed(self._next.image)
        kind, suffix = (CompressedImage, '/compressed') if compressed else (Image, '')
        self._images = self.create_publisher(kind, f'camera/image_raw{suffix}', LOSSLESS)
        self._clocks = self.create_publisher(Clock, '/clock', LOSSLESS)
        self._audience = Audience(self, settings.wait_for, [self._images], settings.lockstep)
        self._due_s = 0.0
        self._played = 0

    def work(self) -> float:
        if not self._audience.connected() or self._audience.busy:
            return SPIN_TIMEOUT_S
        now_s = time.monotonic()
        if now_s < self._due_s:
            return self._due_s - now_s
        frame = self._next
        if frame is None:
            self.done = True
            return 0.0
        self._clocks.publish(Clock(clock=to_stamp(frame.stamp_s)))
        self._audience.publish(self._images, _as_message(frame.image, frame.stamp_s))
        self._played += 1
        self._next = next(self._frames, None)
        # The wait after the last frame lets its results reach their subscribers.
        pause_s = self._next.stamp_s - frame.stamp_s if self._next else MAX_PAUSE_S
        if not self._settings.lockstep or self._next is None:
            self._due_s = max(self._due_s, now_s - 0.01) + min(max(pause_s, 0), MAX_PAUSE_S)
        return 0.0

    def close(self) -> None:
        self._files.close()
        self.get_logger().info(f'Played {self._played} frames.')


def _as_message(image: Any, stamp_s: float) -> Image | CompressedImage:
    header = Header(stamp=to_stamp(stamp_s))
    if hasattr(image, 'header'):
        header.frame_id, own = image.header.frame_id, image.header.stamp
        if to_seconds(own):
            header.stamp = Time(sec=own.sec, nanosec=own.nanosec)
    data = array.array('B', image.data.tobytes())
    if is_compressed(image):
        return CompressedImage(header=header, format=image.format, data=data)
    layout = ('height', 'width', 'encoding', 'is_bigendian', 'step')
    return Image(header=header, data=data, **{name: getattr(image, name) for name in layout})


def main() -> None:
    run_node(PlayerNode)


if __name__ == '__main__':
    main()
