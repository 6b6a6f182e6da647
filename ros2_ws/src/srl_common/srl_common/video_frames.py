"""Video, from a file or a topic, as images that `srl_common.images.decode` takes."""

from collections import deque
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from srl_common import images

# The codes of ITU-T H.273 for the PQ and HLG transfer curves, and for BT.709.
_HDR_TRANSFERS = (16, 18)
_BT709 = 1


class FrameConverter:
    """PyAV's frames of one stream, in the colours and the orientation that a player shows."""

    def __init__(self) -> None:
        # Kept, because its table for HDR takes seconds to build.
        self._reformatter = VideoReformatter()
        self._display_matrix: np.ndarray | None = None

    def image(self, frame: Any) -> images.RawImage:
        if self._display_matrix is None:
            self._display_matrix = _display_matrix(frame)
        pixels, encoding = self._pixels(frame)
        pixels = np.ascontiguousarray(_as_displayed(pixels, self._display_matrix))
        height, width = pixels.shape[:2]
        data = pixels.reshape(-1).view(np.uint8)
        return images.RawImage(height, width, encoding, 0, len(data) // height, data)

    def _pixels(self, frame: Any) -> tuple[np.ndarray, str]:
        wanted: dict[str, Any] = {'format': 'rgb24'}
        encoding = 'rgb8'
        if frame.color_trc in _HDR_TRANSFERS:
            wanted |= {'dst_color_trc': _BT709, 'dst_color_primaries': _BT709}
        elif frame.format.name.startswith('gray16'):
            # The camera may fill only some of the bits, so the scaling is left to `decode`.
            wanted, encoding = {'format': 'gray16le'}, 'mono16'
        return self._reformatter.reformat(frame, **wanted).to_ndarray(), encoding


def _display_matrix(frame: Any) -> np.ndarray:
    """Phones store the sensor's picture, and a matrix that turns or mirrors it."""
    stored = frame.side_data.get('DISPLAYMATRIX')
    if stored is None:
        return np.eye(2)
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _as_displayed(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The matrix shows the stored pixel (x, y) at (x, y) @ matrix. Only quarter turns are made."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    return pixels[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1]


class DisplayTimes:
    """When each decoded frame is shown, in the unit of its packet's `pts`.

    A decoder gives B-frames in another order than it got them. Most sources time each packet by
    its frame. AVI files and many drivers only count up, so there the times stay in their order.
    """

    def __init__(self) -> None:
        self._waiting: deque[int] = deque()
        self._last = -np.inf
        self._counts_up = True

    def add(self, packet: Any) -> None:
        if packet.size and packet.pts is not None and not packet.is_discard:
            self._counts_up &= packet.pts >= self._last
            self._last = packet.pts
            self._waiting.append(packet.pts)

    def take(self, frames: list[Any], decoder: Any) -> list[int | None]:
        """The times of the frames that the latest packet has brought out."""
        # Any more than the decoder can hold back belong to frames that were lost.
        while len(self._waiting) > decoder.reorder_depth + len(frames):
            self._waiting.popleft()
        if self._counts_up and decoder.reorder_depth and len(self._waiting) >= len(frames):
            return [self._waiting.popleft() for _ in frames]
        return [frame.pts for frame in frames]


class StreamDecoder:
    """The messages of one video topic, in the order sent, to `(stamp_s, image)` pairs.

    A message may give no frame, as those before the first keyframe do, or an earlier one's.
    """

    def __init__(self, codec: str) -> None:
        """`codec` is what `images.video_codec` gives."""
        self._decoder: Any = av.CodecContext.create('libdav1d' if codec == 'av1' else codec, 'r')
        self._decoder.options = {'max_pixels': str(images.MAX_SIDE_PX**2)}
        self._times = DisplayTimes()
        self._converter = FrameConverter()

    def push(self, message: Any, stamp_s: float) -> list[tuple[float, images.RawImage]]:
        # An empty packet would end the stream.
        if not len(message.data):
            return []
        packet = av.Packet(len(message.data))
        packet.update(bytes(message.data))
        packet.pts = round(stamp_s * 1e9)
        self._times.add(packet)
        return self._decode(packet)

    def finish(self) -> list[tuple[float, images.RawImage]]:
        """The frames that are still held back when the stream ends."""
        return self._decode(None)

    def _decode(self, packet: Any) -> list[tuple[float, images.RawImage]]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            return []
        return [
            (stamp_ns / 1e9, self._converter.image(frame))
            for stamp_ns, frame in zip(self._times.take(frames, self._decoder), frames, strict=True)
            if stamp_ns is not None and not frame.is_corrupt
        ]
