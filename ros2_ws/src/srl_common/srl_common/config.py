"""Typed settings whose faults read as one line."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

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


class _Versioned(BaseModel):
    model_config = ConfigDict(extra='allow')

    format_version: int


class Stored(Config):
    """A record kept as JSON. Subclasses give `format_version` the newest version as its default."""

    format_version: int

    @classmethod
    def read(cls, path: Path) -> Self:
        newest = cls.model_fields['format_version'].default
        try:
            stored = _Versioned.model_validate_json(path.read_bytes())
            if stored.format_version > newest:
                raise SrlError(
                    f'{path} has format version {stored.format_version}, and this srl reads up '
                    f'to {newest}: upgrade srl'
                )
            values = dict(stored)
            return cls.model_validate(
                cls.upgrade(values) if stored.format_version < newest else values
            )
        except ValidationError as error:
            raise SrlError(f'{path} is damaged ({_explain(error)}): copy it again') from None
        except (KeyError, TypeError, ValueError) as error:
            raise SrlError(f'{path} is damaged (at {error}): copy it again') from None

    @classmethod
    def upgrade(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The values of an older format, in today's form."""
        return values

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
