"""Commands that make and judge models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from srl.commands import options
from srl.commands.options import show

app = Typer()


@app.command()
def search(
    data: options.DataArgument,
    out: options.Out,
    tolerance: Annotated[
        float | None,
        Option(help="The largest error to accept; by default, 10% above the widest model's."),
    ] = None,
    statistic: Annotated[
        Literal['mean', 'p95', 'max'], Option(help='The figure held against the tolerance.')
    ] = 'p95',
    preset: Annotated[
        Literal['fast', 'paper'], Option(help='The network and its search.')
    ] = 'fast',
    trunk: Annotated[
        str | None, Option(help='keypoints, paper, or one that a package adds.')
    ] = None,
    decoder: Annotated[Literal['linear', 'mlp'], Option(help='From state to target.')] = 'linear',
    seed: options.Seed = 0,
    width: Annotated[int | None, Option(help='Fit this one width, with no bisection.')] = None,
    effort: Annotated[float, Option(help='Train this many times as long.')] = 1.0,
    frames: Annotated[int | None, Option(help="Use only each window's last frames.")] = None,
    start_from: Annotated[
        str | None, Option('--from', metavar='MODEL', help='Fine-tune this model.')
    ] = None,
    weights: options.Weights = None,
    freeze_trunk: Annotated[
        bool, Option('--freeze-trunk', help="Keep the paper preset's trunk as pretrained.")
    ] = False,
    standardise: Annotated[
        bool | None,
        Option(help="Measure each number's error in its own spread; by default, if units differ."),
    ] = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the smallest state, and write its model and report. Run again, it resumes."""
    from srl import api
    from srl_training.search.results import SearchFailed

    try:
        result = api.search(
            data,
            tolerance,
            out,
            overwrite,
            scheduler=scheduler,
            standardise=standardise,
            statistic=statistic,
            preset=preset,
            trunk=trunk,
            decoder=decoder,
            seed=seed,
            width=width,
            effort=effort,
            frames=frames,
            start_from=start_from,
            freeze_trunk=freeze_trunk,
            **({'weights': weights} if weights else {}),
        )
    except SearchFailed as failure:
        show(failure.result.figures(), as_json, failure.result.table())
        raise
    show(result.figures(), as_json, f'{result.table()}\nReport: {out / "report.html"}')


@app.command()
def evaluate(
    model: options.ModelArgument,
    data: options.DataArgument,
    threshold: Annotated[float, Option(help='Report the share of errors under this.')] = 3.0,
    as_json: options.Json = False,
) -> None:
    """The errors of a model on a dataset's scored windows, leaving out throws it trained on."""
    from srl_data.dataset.dataset import Dataset
    from srl_encoder.encoder import Encoder
    from srl_training import evaluation

    result = evaluation.evaluate(Encoder.load(model), Dataset(data))
    show(result.summary(threshold) | {'rms': result.rms()}, as_json)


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

    presets = [preset] if preset else ['fast', 'paper']
    plan = lab.QUICK if quick else lab.Plan()
    with running_on(scheduler, out):
        figures = run.reproduce(out, plan, presets, weights, overwrite)
    lines = ['{claim}, {preset}: {verdict}. {evidence}'.format(**row) for row in figures['claims']]
    show(figures, as_json, '\n'.join([*lines, f'Report: {figures["report"]}']))


@app.command()
def predict(
    model: options.ModelArgument,
    source: Annotated[Path, Argument(help='A bag or a video.')],
    out: options.Out,
    topic: options.Topic = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write the state and the prediction for each frame of a bag or video, as CSV."""
    from srl_encoder.encoder import Encoder
    from srl_training.prediction import predict_to_csv

    show(predict_to_csv(Encoder.load(model), source, topic, out, overwrite), as_json)
