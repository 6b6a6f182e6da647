"""Reading YAML that people typed, within limits that keep a mistake from hanging the program."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from srl_common.errors import SrlError

MAX_BYTES = 65_536
MAX_DEPTH = 16
MAX_VALUES = 20_000


class _Loader(yaml.SafeLoader):
    """Reads keys in any letter case, and refuses what would silently lose a value."""

    depth = values = 0
    keeps_case = False

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        if self.depth >= MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, f'nested over {MAX_DEPTH} deep', mark)
        is_alias = self.check_event(yaml.AliasEvent)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if is_alias and node.end_mark is None:
            raise yaml.MarkedYAMLError(None, None, 'an alias refers to itself', mark)
        # An alias repeats a whole branch, so a few lines can stand for billions of values.
        self.values += sum(1 for _ in islice(_walk(node), MAX_VALUES + 1)) if is_alias else 1
        if self.values > MAX_VALUES:
            raise yaml.MarkedYAMLError(None, None, f'over {MAX_VALUES:,} values', mark)
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, yaml.ScalarNode) else None
            if key and not self.keeps_case:
                key = key.lower()
            if key is None or key in mapping:
                problem = f'{key} is given twice' if key else 'a key must be a plain word'
                raise yaml.MarkedYAMLError(None, None, problem, key_node.start_mark)
            mapping[key] = self.construct_object(value_node, deep)
        return mapping


class _TextLoader(_Loader):
    """Keeps keys and values as they are written, so that "007" can be a number or a name."""

    keeps_case = True

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return super().resolve(kind, value, (False, False))


def _walk(root: Any) -> Iterator[Any]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, yaml.MappingNode):
            waiting += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    """The mapping in a file, with its keys in lower case, or `as_text` with all as written."""
    if path.stat().st_size > MAX_BYTES:
        raise SrlError(f'{path} is over the limit of {MAX_BYTES // 1024} kB for a settings file')
    try:
        values = yaml.load(path.read_bytes(), _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SrlError(f'{path}, line {line}: {error.problem}') from None
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise SrlError(f'{path}: {cause}: save it as YAML in UTF-8') from None
    if not isinstance(values, dict):
        raise SrlError(f'{path} must hold lines of the form "key: value"')
    return values
