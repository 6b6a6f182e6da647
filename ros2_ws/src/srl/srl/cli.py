"""The `srl` command. Each command imports what it needs when it runs, so that help is instant."""

import logging
import signal
import sys

import typer

from srl.commands import data, labelling, models, running
from srl_common import __version__
from srl_common.errors import SrlError

EXTRA_OF_MODULE = {
    'pybullet': 'sim',
    'tensorflow': 'train',
    'keras': 'train',
    'matplotlib': 'train',
    'jinja2': 'train',
    'keras_hub': 'paper',
    'rclpy': 'ros',
    'gymnasium': 'gym',
    'pyarrow': 'lerobot',
    'distributed': 'cluster',
    'onnx': 'onnx',
    'onnxruntime': 'onnx',
    'tf2onnx': 'onnx',
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (running, labelling, data, models):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f'srl {__version__}')
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, '--version', callback=_show_version, is_eager=True, help='Show the version.'
    ),
) -> None:
    """Learn the smallest state that a robot task needs from its camera, and run it live."""


def main() -> None:
    logging.basicConfig(format='%(message)s')
    for package in ('srl', 'srl_data', 'srl_experiments', 'srl_tasks', 'srl_training'):
        logging.getLogger(package).setLevel(logging.INFO)
    # SIGINT too: a command that a script starts in the background inherits it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name='srl')
    except SrlError as error:
        sys.exit(f'Error: {error}')
    except OSError as error:
        sys.exit(
            f'Error: {error.filename}: {error.strerror}' if error.filename else f'Error: {error}'
        )
    except ModuleNotFoundError as error:
        if error.name not in EXTRA_OF_MODULE:
            raise
        extra = EXTRA_OF_MODULE[error.name]
        sys.exit(
            f"Error: {error.name} is missing: install srl's {extra} extra "
            f"(in a clone, pip install '.[{extra}]')"
        )
