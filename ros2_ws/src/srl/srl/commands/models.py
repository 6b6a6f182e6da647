"""Commands that make and judge models."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from srl.commands import options
from srl.commands.options import show
from srl.commands.settings_options import command_with
from srl_common.errors import SrlError

app = Typer()


@app.command(cls=command_with('srl_training.settings:SearchSettings', start_from='--from'))
def search(
    context: Context,
    data: options.DataArgument,
    out: options.Out,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the smallest state, and write its model and report. Run again, it resumes."""
    from srl import api
    from srl_training.search.results import SearchFailed

    # Collecting TensorFlow's objects at exit takes a second, and frees nothing that outlasts it.
    atexit.register(gc.freeze)
    try:
        result = api.search(data, out=out, overwrite=overwrite, scheduler=scheduler, **context.obj)
    except SearchFailed as failure:
        show(failure.result.figures(), as_json, failure.result.table())
        raise
    show(result.figures(), as_json, f'{result.table()}\nReport: {out / "report.html"}')


@app.command()
def evaluate(
    model: options.ModelArgument,
    data: options.DataArgument,
    threshold: Annotated[
        float | None,
        Option(help="Report the share of errors under this; by default, the search's tolerance."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """The errors of a model on a dataset's scored windows, leaving out those it trained on."""
    from srl_data.dataset.dataset import Dataset
    from srl_encoder.encoder import Encoder
    from srl_training import evaluation
    from srl_training.replay import replayed
    from srl_training.tolerance import tolerance_of

    result = evaluation.evaluate(Encoder.load(model), dataset := Dataset(data))
    threshold = tolerance_of(result.encoder.model) if threshold is None else threshold
    live = replayed(result, dataset)
    figures = {'rms': result.rms(), 'live': live and live.summary(threshold)}
    show(result.summary(threshold) | figures, as_json)


@app.command()
def compare(
    models: Annotated[list[str], Argument(metavar='MODEL...', help=options.MODEL_HELP)],
    data: Annotated[Path, Option(help='A dataset folder.')],
    as_json: options.Json = False,
) -> None:
    """Models side by side, each paired with the first, on windows that none trained on."""
    from srl_data.dataset.dataset import Dataset
    from srl_training import comparison

    figures = comparison.compare(models, Dataset(data))
    show(figures, as_json, comparison.table(figures))


@app.command()
def export(
    model: options.ModelArgument,
    out: options.Out,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a model as OUT.onnx, if ONNX Runtime then gives the same outputs."""
    from srl_encoder.encoder import Encoder
    from srl_training.onnx_export.run import export_onnx

    show(export_onnx(Encoder.load(model), out, overwrite), as_json)


@app.command()
def reproduce(
    out: options.Out,
    quick: Annotated[
        bool, Option('--quick', help='A small run that only shows it all works.')
    ] = False,
    preset: Annotated[
        Literal['fast', 'paper'] | None, Option(help='Run only this preset; by default, both.')
    ] = None,
    weights: options.Weights = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """The paper's experiments beside baselines, in one report. Run again, it resumes."""
    from srl_common.parallel import running_on
    from srl_experiments.reproduce import lab, run

    if weights and preset == 'fast':
        raise SrlError('--weights is for the paper preset: leave it out with --preset fast')
    presets = [preset] if preset else ['fast', 'paper']
    plan = lab.QUICK if quick else lab.Plan()
    with running_on(scheduler, out):
        figures = run.reproduce(out, plan, presets, weights, overwrite)
    lines = ['{claim}, {preset}: {verdict}. {evidence}'.format(**row) for row in figures['claims']]
    show(figures, as_json, '\n'.join([*lines, f'Report: {figures["report"]}']))


@app.command()
def predict(
    model: options.ModelArgument,
    source: Annotated[Path, Argument(help='A bag, a video or a folder of pictures.')],
    out: options.Out,
    topic: Annotated[
        list[str] | None,
        Option(help="An image topic for each camera; by default, the model's, or the only one."),
    ] = None,
    sensor: Annotated[
        list[str] | None,
        Option(metavar='TOPIC.FIELD', help="One for each sensor; by default, the model's."),
    ] = None,
    rate_hz: Annotated[
        float | None, Option(help='The rate at which a video was filmed, if its file is wrong.')
    ] = None,
    clock_offset_s: Annotated[
        float | None, Option(help="Added to the sensors' times to put them on the camera's clock.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """The state and the prediction for each frame: in OUT.csv, or drawn on OUT.mp4."""
    from srl_common.memory import keep_freed_memory
    from srl_data.sources.model_inputs import StreamChoice
    from srl_encoder.encoder import Encoder
    from srl_training.prediction import run

    keep_freed_memory()
    choice = StreamChoice(topic or (), sensor or (), rate_hz, clock_offset_s)
    show(run.predict(Encoder.load(model), source, choice, out, overwrite), as_json)
