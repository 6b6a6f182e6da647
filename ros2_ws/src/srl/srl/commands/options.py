"""Options and output that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

MAX_THROWS = 1_000_000
SCENE_HELP = 'empty, objects, colors, distractor, webcam, lab, or a YAML file.'
MODEL_HELP = 'A model folder, or "default" for the one that ships with srl.'

Json = Annotated[bool, Option('--json', help='Print the figures as JSON, and nothing else.')]
Out = Annotated[Path, Option('--out', '-o', help='Where to write.')]
Overwrite = Annotated[bool, Option('--overwrite', help='Replace other results that are there.')]
Append = Annotated[bool, Option('--append', help='Add to the dataset that is there.')]
Seed = Annotated[int, Option(min=0, max=2**24 - 1, help='Repeats a run.')]
Throws = Annotated[int, Option(min=1, max=MAX_THROWS, help='How many throws.')]
SceneArgument = Annotated[str, Argument(metavar='SCENE', help=SCENE_HELP)]
SceneOption = Annotated[str, Option('--scene', help=SCENE_HELP)]
ModelArgument = Annotated[str, Argument(metavar='MODEL', help=MODEL_HELP)]
DataArgument = Annotated[Path, Argument(metavar='DATA', help='A dataset folder.')]
Scheduler = Annotated[
    str | None, Option(metavar='ADDRESS', help="Run on this Dask scheduler's workers.")
]
Weights = Annotated[
    str | None, Option(help="The paper preset's ImageNet weights: a folder or an hf:// address.")
]


def show(figures: dict[str, Any], as_json: bool, text: str | None = None) -> None:
    if as_json:
        print(json.dumps(figures))
    else:
        print('\n'.join(_outline(figures)) if text is None else text)


def _outline(figures: dict[str, Any], indent: str = '') -> list[str]:
    lines = []
    for key, value in figures.items():
        if isinstance(value, dict):
            lines += [f'{indent}{key}:', *_outline(value, indent + '  ')] if value else []
        elif value is not None and value != []:
            values = value if isinstance(value, list | tuple) else [value]
            texts = [f'{item:.6g}' if isinstance(item, float) else str(item) for item in values]
            lines.append(f'{indent}{key}: {", ".join(texts)}')
    return lines
