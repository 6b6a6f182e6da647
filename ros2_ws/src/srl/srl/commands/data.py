"""Commands that make and show data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from srl.commands import options
from srl.commands.options import show

app = Typer()


@app.command()
def generate(
    scene: options.SceneArgument,
    out: options.Out,
    throws: options.Throws = 4000,
    seed: options.Seed = 0,
    append: options.Append = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Render a dataset of throws. Run again, it resumes."""
    from srl_experiments import generate
    from srl_sim.scene import load_scene
    from srl_training.data.dataset import Dataset

    generate.generate(load_scene(scene), out, throws, seed, append, overwrite)
    figures = Dataset(out).summary()
    show(figures, as_json, f'{out} holds {figures["episodes"]} throws, {figures["frames"]} frames.')


@app.command('import')
def import_(
    sources: Annotated[list[Path], Argument(help='Bags, videos, or datasets to combine.')],
    out: options.Out,
    topic: options.Topic = None,
    touchdown_topic: Annotated[
        str | None, Option(help='Labels from this topic; by default, one named touchdown.')
    ] = None,
    release_topic: Annotated[
        str | None, Option(help='Releases from this topic; by default, one named release.')
    ] = None,
    pose_topic: Annotated[
        str | None, Option(help='Labels from motion capture of the ball.')
    ] = None,
    touchdown_z: Annotated[
        float | None, Option(help="The pose's height at touchdown; by default, its lowest.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help='Labels from a CSV with the columns time_s, x and y.')
    ] = None,
    floor_point: Annotated[
        list[str] | None,
        Option(metavar='PX,PY,X,Y', help='A pixel and its place. Give four for labels in pixels.'),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(metavar='TOPIC.FIELD', help='Predict this numeric field, not a landing point.'),
    ] = None,
    flight_s: Annotated[
        float | None, Option(help='How long before touchdown a label holds, with no release.')
    ] = None,
    clock_offset_s: Annotated[
        float, Option(help="Added to the labels' times to put them on the camera's clock.")
    ] = 0.0,
    crop: Annotated[
        str | None, Option(metavar='X,Y,W,H', help='In pixels; by default, the central square.')
    ] = None,
    frames: Annotated[int, Option(help='Frames in a window.')] = 3,
    gap_s: Annotated[float, Option(help='Time between the frames of a window.')] = 0.3,
    size: Annotated[int, Option(help='The side of a prepared frame, in pixels.')] = 128,
    scored_lead_s: Annotated[
        float, Option(help='Score the window this long before touchdown.')
    ] = 1.0,
    unit: Annotated[
        str | None, Option(help="The labels' unit; by default, u for landing points.")
    ] = None,
    frame_id: Annotated[
        str | None, Option(help="The labels' frame; by default, that of their messages, or field.")
    ] = None,
    allow_chasing: Annotated[
        bool,
        Option('--allow-chasing', help='Accept a recording in which the robot goes to the ball.'),
    ] = False,
    append: options.Append = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Make a dataset from bags or videos. Run again, it resumes."""
    given = dict(locals())
    from srl_training.data.import_settings import ImportSettings
    from srl_training.data.importing import import_sources

    chosen = {key: given[key] for key in ImportSettings.model_fields if given[key] is not None}
    settings = ImportSettings.parse(chosen, 'import')
    show(import_sources(sources, out, settings, append, overwrite), as_json)


@app.command()
def inspect(
    path: Annotated[Path, Argument(help='A bag, video, dataset or model, or "default".')],
    as_json: options.Json = False,
) -> None:
    """What a bag, video, dataset or model holds."""
    from srl_training.inspection import describe

    show(describe(path), as_json)


@app.command()
def preview(
    scene: options.SceneArgument,
    out: Annotated[
        Path | None, Option('--out', '-o', help='A folder; by default, runs/preview/SCENE.')
    ] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """A picture and a clip of what the camera sees."""
    from srl_experiments import clips
    from srl_sim.scene import load_scene

    # The default folder is this command's own, and redrawing it is how a scene file gets tuned.
    folder = out or Path('runs/preview', Path(scene).stem)
    show(clips.preview(load_scene(scene), seed, folder, overwrite or out is None), as_json)
