"""The C allocator, set up for a process that handles one large picture after another."""

import ctypes
import platform

# The numbers of mallopt's parameters, from glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
MAX_BLOCK_BYTES, MAX_KEPT_BYTES = 32 * 2**20, 128 * 2**20


def keep_freed_memory() -> None:
    """By default glibc hands each picture's buffers back, and the next pays for every page anew.

    At 1280×720 that takes longer than all the work on the picture.
    """
    if platform.libc_ver()[0] == 'glibc':
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, MAX_BLOCK_BYTES)
        mallopt(_TRIM_THRESHOLD, MAX_KEPT_BYTES)
