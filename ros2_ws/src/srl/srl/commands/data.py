"""Commands that make and show data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from srl.commands import options
from srl.commands.options import show
from srl.commands.settings_options import command_with
from srl_common.errors import SrlError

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
            'observation (the default), observation.KEY, info.KEY, reward or none.'
        ),
    ] = None,
    frames: Annotated[int | None, Option(help='Frames in a window; by default, 3.')] = None,
    gap_s: Annotated[
        float | None, Option(help="Time between them; by default, the scene's, or one step.")
    ] = None,
    size: Annotated[
        int | None, Option(help="A frame's shorter side; by default, the scene's, or 128 pixels.")
    ] = None,
    steps: Annotated[
        int | None,
        Option(min=1, max=10_000, help="End an environment's episodes here; by default, at 50."),
    ] = None,
    policy: Annotated[
        str | None,
        Option(help="MODULE:NAME, a function from an environment's observation to its action."),
    ] = None,
    scheduler: options.Scheduler = None,
    append: options.Append = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Render a dataset of throws, or of an environment's episodes. Run again, it resumes."""
    from srl_common.parallel import running_on
    from srl_data.dataset.dataset import Dataset

    if (steps or policy) and not scene.startswith(GYM_PREFIX):
        option = '--steps' if steps else '--policy'
        raise SrlError(f'{option} is for a {GYM_PREFIX} environment: leave it out with a scene')
    asked = {'frames': frames, 'gap_s': gap_s, 'size_px': size}
    window = {key: value for key, value in asked.items() if value is not None}
    with running_on(scheduler, out):
        if scene.startswith(GYM_PREFIX):
            from srl_tasks.gym.generate import generate as record

            recipe = (throws or 300, steps or 50, seed, target or 'observation', window)
            record(scene.removeprefix(GYM_PREFIX), out, *recipe, append, overwrite, policy)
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


@app.command(
    'import', cls=command_with('srl_tasks.catching.labels.settings:CatchingImportSettings')
)
def import_(
    context: Context,
    sources: Annotated[
        list[Path],
        Argument(help='Recordings, LeRobot datasets, DeepLabCut projects, or datasets to combine.'),
    ],
    out: options.Out,
    append: options.Append = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Make a dataset from recordings, with labels or without. Run again, it resumes."""
    from srl.importing import import_sources
    from srl_tasks.catching.labels.settings import CatchingImportSettings

    settings = CatchingImportSettings.parse(context.obj, 'import')
    show(import_sources(sources, out, settings, append, overwrite), as_json)


@app.command()
def inspect(
    path: Annotated[
        Path, Argument(help='A recording, dataset or model, "default", or a built-in scene.')
    ],
    as_json: options.Json = False,
) -> None:
    """What a recording, LeRobot dataset, DeepLabCut project, dataset or model holds.

    For a built-in scene, it prints the file to copy and change.
    """
    from srl.inspection import describe

    described = describe(path)
    show(described, as_json, described.get('scene_file'))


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
