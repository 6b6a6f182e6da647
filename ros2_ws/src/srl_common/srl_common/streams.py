"""Keeps the chatter of native libraries out of a command's output."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what is written to standard output and error, also by C code."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(os.devnull).open('w') as nowhere, redirect_stdout(nowhere):
        try:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
        finally:
            ctypes.CDLL(None).fflush(None)
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
