"""Commands that label a recording of throws."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from srl.commands import options
from srl.commands.options import show
from srl.commands.settings_options import command_with

app = Typer()


@app.command(cls=command_with('srl_tasks.catching.finding.settings:LabelSettings'))
def label(
    context: Context,
    source: Annotated[Path, Argument(help='A bag, a video or a folder of pictures.')],
    out: options.Out,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the throws in a recording. Write a CSV of their touchdowns, and a sheet to check."""
    from srl import labelling

    show(labelling.label(source, out, overwrite, **context.obj), as_json)


@app.command()
def marker(
    out: options.Out,
    size_m: Annotated[float, Option(help="The black square's side; 0.22 fits on A3.")] = 0.22,
    marker_id: Annotated[int, Option(min=0, help='Its number in the dictionary.')] = 0,
    dictionary: Annotated[str, Option(help='Of ArUco or AprilTag codes.')] = '4X4_50',
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write the floor marker for srl label, as a PDF or PNG to print."""
    from srl_common.files import refuse_existing
    from srl_tasks.catching.finding.marker import write_page

    refuse_existing(out, overwrite)
    write_page(out, dictionary, marker_id, size_m)
    text = f'Print {out} at 100%, and check that its black square is {size_m:g} m across.'
    show({'page': str(out), 'size_m': size_m}, as_json, text)
