"""Typed settings whose faults read as one line."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from srl_common.errors import SrlError
from srl_common.files import atomic_write


class Config(BaseModel):
    """An immutable record that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(extra='forbid', frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any, origin: object) -> Self:
        """Validate `values`; an error names `origin` and each key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SrlError(f'{origin}: {_explain(error)}') from None

    def replace(self, **changes: Any) -> Self:
        return self.parse(dict(self) | changes, type(self).__name__.lower())


def optional(default: Any, **limits: Any) -> Any:
    """A field that is not written at its default.

    So a stored recipe that lacks it still names the same job, and that job resumes.
    """
    return Field(default, exclude_if=lambda value: value == default, **limits)


class _Versioned(BaseModel):
    format_version: int


class Stored(Config):
    """A record kept as JSON. Subclasses give `format_version` the newest version as its default."""

    format_version: int

    @classmethod
    def read(cls, path: Path) -> Self:
        text = path.read_bytes()
        newest = cls.model_fields['format_version'].default
        try:
            if (version := _Versioned.model_validate_json(text).format_version) > newest:
                raise SrlError(
                    f'{path} has format version {version}, and this srl reads up to {newest}: '
                    'upgrade srl'
                )
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise SrlError(f'{path} is damaged ({_explain(error)}): copy it again') from None

    def write(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(self.model_dump_json(indent=1).encode() + b'\n')


def _explain(error: ValidationError) -> str:
    faults = []
    for fault in error.errors():
        key = '.'.join(map(str, fault['loc']))
        message = fault['msg'].removeprefix('Value error, ')
        if fault['type'] == 'extra_forbidden':
            message = 'unknown key, check its spelling'
        faults.append(f'{key}: {message}' if key else message)
    return '; '.join(faults)
