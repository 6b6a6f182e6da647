"""Keeps the chatter of native libraries out of a command's output."""

import ctypes
import faulthandler
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

KEPT_LINES = 200


@contextmanager
def silenced() -> Iterator[None]:
    """Hold back what is written to standard output and error, also by C code.

    It is shown only if the block fails. A crash runs no Python, so another process holds it:
    `tail`, which prints once its input closes, unless it is killed first.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    with subprocess.Popen(['tail', '-n', str(KEPT_LINES)], stdin=subprocess.PIPE, stdout=2) as tail:
        assert tail.stdin
        failed = False
        try:
            with _written_to(tail.stdin.fileno()):
                yield
        except Exception:
            failed = True
            raise
        finally:
            if not failed:
                tail.kill()


@contextmanager
def _written_to(target: int) -> Iterator[None]:
    with ExitStack() as undo:
        undo.enter_context(redirect_stdout(undo.enter_context(Path(os.devnull).open('w'))))
        for descriptor in (1, 2):
            original = os.dup(descriptor)
            undo.callback(os.close, original)
            undo.callback(os.dup2, original, descriptor)
            os.dup2(target, descriptor)
        undo.callback(ctypes.CDLL(None).fflush, None)
        # It names the line of Python at which native code crashed.
        if not faulthandler.is_enabled():
            faulthandler.enable(2, all_threads=False)
            undo.callback(faulthandler.disable)
        yield
