"""Commands that make and show data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from srl.commands import options
from srl.commands.options import show

app = Typer()


GYM_PREFIX = 'gym:'


@app.command()
def generate(
    scene: Annotated[
        str,
        Argument(metavar='SCENE', help=f'{options.SCENE_HELP} Or gym:ID, a Gymnasium environment.'),
    ],
    out: options.Out,
    throws: Annotated[
        int | None,
        Option(
            '--throws',
            '--episodes',
            min=1,
            max=options.MAX_THROWS,
            help='How many; by default, 4000 throws or 300 episodes.',
        ),
    ] = None,
    seed: options.Seed = 0,
    target: Annotated[
        str | None,
        Option(
            help='For a scene: landing (the default), landing-time or path. For an environment: '
            'observation (the default), observation.KEY, info.KEY or reward.'
        ),
    ] = None,
    frames: Annotated[int | None, Option(help='Frames in a window; by default, 3.')] = None,
    gap_s: Annotated[
        float | None, Option(help="Time between them; by default, the scene's, or one step.")
    ] = None,
    size: Annotated[int | None, Option(help="A frame's side; by default, 128 pixels.")] = None,
    steps: Annotated[
        int, Option(min=1, max=10_000, help="End an environment's episodes after so many.")
    ] = 50,
    scheduler: options.Scheduler = None,
    append: options.Append = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Render a dataset of throws, or of an environment's episodes. Run again, it resumes."""
    from srl_common.parallel import running_on
    from srl_data.dataset.dataset import Dataset

    asked = {'frames': frames, 'gap_s': gap_s, 'size_px': size}
    window = {key: value for key, value in asked.items() if value is not None}
    with running_on(scheduler, out):
        if scene.startswith(GYM_PREFIX):
            from srl_tasks.gym.generate import generate as record

            recipe = (throws or 300, steps, seed, target or 'observation', window)
            record(scene.removeprefix(GYM_PREFIX), out, *recipe, append, overwrite)
        else:
            from srl_sim.scene import load_scene
            from srl_tasks.catching.generate import generate as render

            loaded = load_scene(scene)
            loaded = loaded.replace(
                target=target or loaded.target, window=loaded.window.replace(**window)
            )
            render(loaded, out, throws or 4000, seed, append, overwrite)
    figures = Dataset(out).summary()
    show(figures, as_json, '{0} holds {episodes} episodes, {frames} frames.'.format(out, **figures))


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
        Option(metavar='NAME', help='Predict this TOPIC.FIELD, or this column of --values.'),
    ] = None,
    values: Annotated[
        Path | None, Option(help='Predict the numbers of a CSV that has a column time_s.')
    ] = None,
    horizons_s: Annotated[
        str | None, Option(metavar='S,S,...', help='Predict the numbers at these later times.')
    ] = None,
    start_s: Annotated[float, Option(help='Skip this much, counted from the first frame.')] = 0.0,
    end_s: Annotated[float | None, Option(help='Take no frame from here on.')] = None,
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
    units: Annotated[
        str | None, Option(metavar='U,U,...', help="Each number's unit, where they differ.")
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
    from srl.importing import import_sources
    from srl_data.importing.settings import ImportSettings

    chosen = {key: given[key] for key in ImportSettings.model_fields if given[key] is not None}
    settings = ImportSettings.parse(chosen, 'import')
    show(import_sources(sources, out, settings, append, overwrite), as_json)


@app.command()
def inspect(
    path: Annotated[Path, Argument(help='A bag, video, dataset or model, or "default".')],
    as_json: options.Json = False,
) -> None:
    """What a bag, video, dataset or model holds."""
    from srl.inspection import describe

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
    from srl_sim.scene import load_scene
    from srl_tasks.catching import clips

    # The default folder is this command's own, and redrawing it is how a scene file gets tuned.
    folder = out or Path('runs/preview', Path(scene).stem)
    show(clips.preview(load_scene(scene), seed, folder, overwrite or out is None), as_json)
