"""A command's options, made from the fields of its settings."""

import inspect
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from typer.core import TyperCommand


def command_with(settings: str, **flags: str) -> type[TyperCommand]:
    """A command class that adds an option for each field of `settings`, a `module:Class`.

    The class is imported only when its command is used, so that `srl --help` stays quick.
    `flags` rename options. The command finds the values that the user gave in `context.obj`.
    """

    class Command(TyperCommand):
        @cached_property
        def _options(self) -> list[Any]:
            return _options_of(resolve_name(settings), flags)

        def get_params(self, ctx: Any) -> list[Any]:
            own = super().get_params(ctx)
            # The arguments and --out come first.
            required = sum(parameter.required for parameter in own)
            return [*own[:required], *self._options, *own[required:]]

        def invoke(self, ctx: Any) -> Any:
            values = {option.name: ctx.params.pop(option.name) for option in self._options}
            given = [name for name in values if ctx.get_parameter_source(name).name != 'DEFAULT']
            ctx.obj = {name: values[name] for name in given}
            return super().invoke(ctx)

    return Command


def _options_of(settings: Any, flags: dict[str, str]) -> list[Any]:
    parameters = []
    for name, field in settings.model_fields.items():
        flag = flags.get(name, f'--{name.replace("_", "-")}')
        # A switch with no default has a --no- form too.
        names = [] if field.annotation == bool | None else [flag]
        metavar = (field.json_schema_extra or {}).get('metavar')
        option = typer.Option(*names, help=field.description, metavar=metavar)
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if field.default == () else field.default,
                annotation=Annotated[_option_type(field), option],
            )
        )

    def holder() -> None:
        """Typer makes options only from the signature of a function."""

    holder.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    holder.__annotations__ = {each.name: each.annotation for each in parameters}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(holder)
    return typer.main.get_command(app).params


def _option_type(field: Any) -> Any:
    """A plain tuple is an option that may be repeated. Other shapes parse their own text."""
    kind = field.annotation
    if get_origin(kind) in (Union, UnionType):
        kind, *others = (each for each in get_args(kind) if each is not NoneType)
        kind = str if others else kind
    if kind in (bool, int, float, str, Path) or get_origin(kind) is Literal:
        return kind
    return list[str] if get_origin(kind) is tuple and not field.metadata else str
