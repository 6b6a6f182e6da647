"""Whether a video file has its end. FFmpeg stops at a cut in Matroska or MPEG-TS with no error."""

from pathlib import Path
from typing import IO

_TS_SYNC = 0x47
# The sizes of an MPEG-TS packet, and where its sync byte is: plain, with a time, with a checksum.
_TS_PACKETS = ((188, 0), (192, 4), (204, 0))


def missing_end(path: Path, format_name: str) -> str | None:
    """What to say of the file, if it is cut short."""
    size = path.stat().st_size
    with path.open('rb') as file:
        if format_name.startswith('matroska'):
            return _matroska_loss(file, size)
        if format_name == 'mpegts' and not _ends_with_ts_packets(file, size):
            return 'is cut short in the middle of a packet: all after that is lost'
    return None


def _matroska_loss(file: IO[bytes], size: int) -> str | None:
    """The file is a header and a segment, each of which states its length."""
    file.seek(_element_length(file) or 0, 1)
    length = _element_length(file)
    if length is None:
        return 'was streamed or never closed: its last moments may be lost'
    if size < (whole := file.tell() + length):
        return f'is cut short after byte {size:,} of {whole:,}: the rest is lost'
    return None


def _element_length(file: IO[bytes]) -> int | None:
    """After a 4-byte name, a number whose leading zeros count its further bytes (RFC 8794)."""
    first = file.read(5)[4:]
    width = 9 - int.from_bytes(first).bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(first + file.read(width - 1)) & unknown
    return None if length == unknown else length


def _ends_with_ts_packets(file: IO[bytes], size: int) -> bool:
    file.seek(max(size - 1024, 0))
    tail = file.read()
    return any(set(tail[sync - length :: -length]) == {_TS_SYNC} for length, sync in _TS_PACKETS)
