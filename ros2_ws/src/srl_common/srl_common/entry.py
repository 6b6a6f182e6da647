"""The entry point of a node's executable."""

import signal
from collections.abc import Callable
from importlib import import_module


def deferred_main(module: str) -> Callable[[], None]:
    """A node takes a second to import, and Ctrl-C in that time should end it quietly too."""

    def main() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        import_module(module).main()

    return main
