"""ROS 1 and ROS 2 bags as topics and messages, with no ROS installed."""

import logging
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from srl_common.errors import SrlError
from srl_data.sources.bag_files import SUFFIXES, Storage, open_storage
from srl_data.sources.picture_names import natural_key

logger = logging.getLogger(__name__)


class Topic(NamedTuple):
    type: str
    messages: int

    @property
    def kind(self) -> str:
        """The type without its package, as all versions of ROS spell it."""
        return self.type.rpartition('/')[2]


class Bag:
    """One storage file, or a folder of them. `unreadable` counts broken messages by topic."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unreadable: dict[str, int] = {}
        if path.name == 'metadata.yaml':
            path = path.parent
        files = storage_files(path) if path.is_dir() else [path]
        if not files:
            raise SrlError(
                f'{path} holds no .mcap, .db3 or .bag file, and no picture: '
                'name a bag, a video or a folder of pictures'
            )
        self._scratch = tempfile.TemporaryDirectory(prefix='srl-bag-')
        self._storages: list[Storage] = []
        faults = []
        for file in files:
            scratch = Path(tempfile.mkdtemp(dir=self._scratch.name))
            try:
                self._storages.append(open_storage(file, scratch))
            except SrlError as error:
                faults.append(error)
        if not self._storages:
            self._scratch.cleanup()
            raise faults[0]
        self._lost_files = [
            *(f'{name} is missing from {path}' for name in _missing_files(path, files)),
            *(f'{fault}; its messages are lost' for fault in faults),
        ]
        for loss in self._lost_files:
            logger.warning('%s.', loss)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    @cached_property
    def topics(self) -> dict[str, Topic]:
        topics: dict[str, Topic] = {}
        for storage in self._storages:
            for channel, count in storage.counts().items():
                held = topics.get(channel.topic, Topic(channel.type, 0))
                topics[channel.topic] = Topic(held.type, held.messages + count)
        return dict(sorted(topics.items()))

    @property
    def losses(self) -> list[str]:
        broken = [f'{count} broken messages on {topic}' for topic, count in self.unreadable.items()]
        return [*self._lost_files, *(s.loss for s in self._storages if s.loss), *broken]

    def find(self, name: str) -> str | None:
        """The bag's spelling of a topic, with or without its leading slash."""
        spellings = (name, f'/{name}', name.removeprefix('/'))
        return next((spelling for spelling in spellings if spelling in self.topics), None)

    def of_kind(self, *kinds: str) -> list[str]:
        """The topics that hold messages of these kinds."""
        return [
            name for name, topic in self.topics.items() if topic.kind in kinds and topic.messages
        ]

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """The topic, the time of logging in seconds, and the message, in the order recorded."""
        from srl_data.sources.messages import deserialize

        broken: Counter[str] = Counter()
        for storage in self._storages:
            for channel, log_ns, data in storage.read(topics):
                if (message := deserialize(channel, data)) is not None:
                    yield channel.topic, log_ns * 1e-9, message
                    continue
                if channel.topic not in self.unreadable:
                    logger.warning('Skipping broken messages on %s.', channel.topic)
                broken[channel.topic] += 1
                self.unreadable |= broken

    def first_messages(
        self, topics: Collection[str], count: int
    ) -> Iterator[tuple[str, float, Any]]:
        """As `messages`, but only the first `count` of each topic, which is quick in a large bag.

        Messages that are broken, or of a type that the bag doesn't define, are passed over.
        """
        from srl_data.sources.messages import deserialize

        left = Counter({topic: min(count, self.topics[topic].messages) for topic in topics})
        for storage in self._storages:
            if not (wanted := set(+left)):
                return
            for channel, log_ns, data in storage.read_first(wanted, count):
                left[channel.topic] -= 1
                message = None
                with suppress(SrlError):
                    message = deserialize(channel, data)
                if message is not None and left[channel.topic] >= 0:
                    yield channel.topic, log_ns * 1e-9, message


def storage_files(folder: Path) -> list[Path]:
    """In the order of recording: numbers in names count as numbers, and subfolders come last."""
    files = [
        path
        for path in folder.rglob('*')
        if path.suffix.lower() in SUFFIXES and path.is_file() and not path.name.startswith('.')
    ]
    # Playing a compressed bag leaves each file unpacked beside itself.
    files = [path for path in files if path.with_suffix('') not in files]

    def order(path: Path) -> tuple[int, str]:
        return len(path.parts), natural_key(str(path))

    return sorted(files, key=order)


def _missing_files(folder: Path, files: list[Path]) -> list[str]:
    try:
        metadata = yaml.safe_load((folder / 'metadata.yaml').read_bytes())
        listed = [
            Path(name).name
            for name in metadata['rosbag2_bagfile_information']['relative_file_paths']
        ]
    except (OSError, yaml.YAMLError, RecursionError, KeyError, TypeError):
        return []
    held = {file.name.removesuffix('.zstd') for file in files}
    # Renamed files are all there, though under other names.
    enough = len(files) >= len(listed)
    return [] if enough else [name for name in listed if name.removesuffix('.zstd') not in held]
