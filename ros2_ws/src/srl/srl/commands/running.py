"""Commands that throw and catch."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from srl.commands import options
from srl.commands.options import show
from srl_common.errors import SrlError

app = Typer()


@app.command()
def demo(
    out: options.Out = Path('runs/demo'),
    scene: options.SceneOption = 'distractor',
    throws: Annotated[
        int, Option(min=50, max=options.MAX_THROWS, help='How many throws to learn from.')
    ] = 3000,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Generate, search and export; then the three ROS nodes catch ten throws in real time."""
    from srl.demo import run_demo

    figures = run_demo(out, scene, throws, seed, overwrite)
    text = 'Caught {caught} of {throws} throws.\nVideo: {video}\nReport: {report}'.format(**figures)
    show(figures, as_json, text)


@app.command()
def catch(
    scene: options.SceneOption = 'distractor',
    model: Annotated[str, Option(help=options.MODEL_HELP)] = 'default',
    throws: options.Throws = 100,
    seed: options.Seed = 0,
    baselines: Annotated[
        bool,
        Option(help='Also run a robot told the true landing point, and one that stands still.'),
    ] = True,
    video: Annotated[
        Path | None,
        Option(help='Film the first three throws, from the side too, into this .mp4 or .gif.'),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """The catch rate in the closed loop, without ROS. A seed repeats it exactly."""
    from srl_common.files import refuse_existing
    from srl_sim.scene import load_scene
    from srl_tasks.catching import closed_loop, film

    if overwrite and not video:
        raise SrlError('--overwrite goes with --video, the only file that this command writes')
    loaded = load_scene(scene)
    if video:
        refuse_existing(video, overwrite)
        film.film_closed_loop(loaded, model, seed, min(throws, 3), video)
    figures = closed_loop.catch(loaded, model, throws, seed, baselines)
    lines = []
    for driver, rate in {'model': figures, **figures['baselines']}.items():
        low, high = rate['interval_95']
        lines.append(
            f'{driver.replace("_", " "):18} caught {rate["caught"]} of {throws}: '
            f'{rate["rate"]:.1%} (95% interval {low:.1%} to {high:.1%})'
        )
    if error := figures['error']:
        lines.append(
            f'Error {loaded.scored_lead_s:g} s before touchdown: mean {error["mean"]:.3g}, '
            f'p99 {error["p99"]:.3g} {loaded.unit}; '
            f'{figures["unpredicted_throws"]} throws had no estimate then.'
        )
    show(figures, as_json, '\n'.join(lines))


@app.command()
def launch(
    name: Annotated[str, Argument(help='catch_sim, catch_real, record or replay.')],
    arguments: Annotated[list[str] | None, Argument(metavar='[NAME:=VALUE]...')] = None,
    show_args: Annotated[bool, Option('--show-args', '-s', help='List the arguments.')] = False,
) -> None:
    """Start the same nodes as `ros2 launch srl NAME.launch.py`, with the same arguments."""
    from srl.launches import launch_named
    from srl.pip_launch import run_launch

    kind = launch_named(name.removesuffix('.launch.py'))
    if show_args:
        for key, field in kind.model_fields.items():
            default = 'required' if field.is_required() else f'default: {field.default!r}'
            print(f'{key:16} {field.description} ({default})')
        return
    values = {}
    for argument in arguments or []:
        key, separator, values[key] = argument.partition(':=')
        if not separator:
            raise SrlError(f'{argument} is not a launch argument: write it as name:=value')
    run_launch(kind.parse(values, f'launch {name}'))
