"""The files that bags are made of: MCAP, sqlite3 and ROS 1. Each yields raw messages.

A bag's metadata.yaml is not trusted for their content, since it is often missing or wrong.
"""

import io
import logging
import shutil
import sqlite3
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard
from mcap import records
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader

from srl_common.errors import SrlError

ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
# Opcode, length, (times), unpacked size, (checksum), and the length of the compression's name.
_CHUNK_HEADER = struct.Struct('<BQ16xQ4xI')
_MCAP_FAULTS = (McapError, struct.error, zstandard.ZstdError, RuntimeError, ValueError, OSError)
_INDEX_FAULTS = (*_MCAP_FAULTS, OverflowError, StopIteration, KeyError)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Channel:
    """`serialization` is `cdr` or `ros1`. `definition` is the type's text, if the file has it."""

    topic: str
    type: str
    serialization: str
    definition: str = ''
    definition_format: str = ''


RawMessage = tuple[Channel, int, bytes]
"""A message's channel, the time it was logged in nanoseconds, and its bytes."""


class Storage(ABC):
    """`loss` says what could not be read, once that has been found."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.loss: str | None = None

    @abstractmethod
    def counts(self) -> dict[Channel, int]:
        """Every channel, the empty ones too."""

    @abstractmethod
    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages of `topics`, in the order they were recorded."""

    @abstractmethod
    def read_first(self, topics: Collection[str], count: int) -> Iterator[RawMessage]:
        """The first `count` messages of each topic, reading as little else as the file allows."""

    def report_loss(self, what: str) -> None:
        if self.loss is None:
            self.loss = f'{self.name} {what}'
            logger.warning('%s.', self.loss)


def _first_of_each[Item](
    items: Iterable[Item], key: Callable[[Item], Any], keys: Collection[Any], count: int
) -> Iterator[Item]:
    """The first `count` items with each of `keys`. Stops once it has them."""
    left = dict.fromkeys(keys, count)
    for item in items:
        if left.get(key(item)):
            left[key(item)] -= 1
            yield item
            if not any(left.values()):
                return


class Mcap(Storage):
    def counts(self) -> dict[Channel, int]:
        try:
            with self.path.open('rb') as file:
                summary = SeekingReader(file, record_size_limit=self._size).get_summary()
            if summary and summary.statistics and summary.channels:
                counted = summary.statistics.channel_message_counts
                totals: Counter[Channel] = Counter()
                for number, channel in summary.channels.items():
                    totals[_mcap_channel(channel, summary.schemas)] += counted.get(number, 0)
                if totals.total() == summary.statistics.message_count:
                    return dict(totals)
        except _INDEX_FAULTS:
            pass
        channels: dict[int, Channel] = {}
        totals = Counter(channel for channel, _, _ in self._scan(channels))
        return {channel: totals[channel] for channel in channels.values()}

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        return (message for message in self._scan({}) if message[0].topic in topics)

    def read_first(self, topics: Collection[str], count: int) -> Iterator[RawMessage]:
        with suppress(*_INDEX_FAULTS), self.path.open('rb') as file:
            reader = SeekingReader(file, record_size_limit=self._size)
            summary = reader.get_summary()
            if summary and summary.channels and summary.chunk_indexes:
                found = [
                    (_mcap_channel(channel, summary.schemas), message.log_time, message.data)
                    for topic in topics
                    for _, channel, message in islice(reader.iter_messages([topic]), count)
                ]
                return iter(found)
        return _first_of_each(self.read(topics), lambda message: message[0].topic, topics, count)

    @property
    def _size(self) -> int:
        return self.path.stat().st_size

    def _scan(self, channels: dict[int, Channel]) -> Iterator[RawMessage]:
        """Front to back without the index, which a killed recorder never writes."""
        schemas: dict[int, records.Schema] = {}
        for record in self._records():
            if isinstance(record, records.Message) and record.channel_id in channels:
                yield channels[record.channel_id], record.log_time, record.data
            elif isinstance(record, records.Message):
                self.report_loss('is damaged: some messages belong to no topic')
            elif isinstance(record, records.Schema):
                schemas[record.id] = record
            elif isinstance(record, records.Channel):
                channels[record.id] = _mcap_channel(record, schemas)

    def _records(self) -> Iterator[records.McapRecord]:
        with self.path.open('rb') as file:
            whole = 0
            try:
                for record in _stream(file, self._size, has_magic=True):
                    whole = file.tell()
                    yield record
            except _MCAP_FAULTS:
                self.report_loss(
                    f'is cut short or damaged after byte {whole:,} of {self._size:,}: '
                    'what can be read is used, and the rest is lost'
                )
                file.seek(whole)
                with suppress(*_MCAP_FAULTS):
                    yield from _cut_chunk(file, self._size)


def _stream(file: Any, limit: int, has_magic: bool) -> Iterator[records.McapRecord]:
    exact: Any = _Exact(file)
    return StreamReader(exact, skip_magic=not has_magic, record_size_limit=limit).records


def _cut_chunk(file: IO[bytes], file_size: int) -> Iterator[records.McapRecord]:
    """The whole records at the start of a chunk that the end of the file has cut."""
    start = file.tell()
    opcode, length, size, name_length = _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size))
    if opcode != Opcode.CHUNK or start + 9 + length <= file_size or name_length > 8:
        return
    compression, packed = file.read(name_length + 8)[:name_length], file.read()
    if compression == b'zstd':
        packed = zstandard.ZstdDecompressor().decompressobj().decompress(packed)
    elif compression == b'lz4':
        packed = lz4.frame.LZ4FrameDecompressor().decompress(packed)
    yield from _stream(io.BytesIO(packed), size, has_magic=False)


class _Exact:
    """A file whose short reads fail, so that half a message is never taken for a whole one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise McapError('end of file')
        return data


def _mcap_channel(channel: records.Channel, schemas: dict[int, records.Schema]) -> Channel:
    schema = schemas.get(channel.schema_id)
    if schema is None:
        return Channel(channel.topic, 'unknown', channel.message_encoding)
    is_ros1 = channel.message_encoding == 'ros1'
    kind = (
        schema.name.replace('/', '/msg/') if is_ros1 and '/msg/' not in schema.name else schema.name
    )
    definition = schema.data.decode(errors='replace')
    return Channel(channel.topic, kind, channel.message_encoding, definition, schema.encoding)


class Sqlite(Storage):
    def counts(self) -> dict[Channel, int]:
        channels, totals = self._channels(), Counter[int]()
        for (number,) in self._rows('SELECT topic_id FROM messages ORDER BY id'):
            totals[number] += 1
        counts: Counter[Channel] = Counter()
        for number, channel in channels.items():
            counts[channel] += totals[number]
        return dict(counts)

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        channels = self._channels()
        wanted = ','.join(str(int(key)) for key, held in channels.items() if held.topic in topics)
        return self._messages(channels, f'topic_id IN ({wanted})')

    def read_first(self, topics: Collection[str], count: int) -> Iterator[RawMessage]:
        channels = self._channels()
        wanted = [key for key, held in channels.items() if held.topic in topics]
        rows = self._rows('SELECT id, topic_id FROM messages ORDER BY id')
        firsts = _first_of_each(rows, lambda row: row[1], wanted, count)
        return self._messages(channels, f'id IN ({",".join(str(int(row[0])) for row in firsts)})')

    def _messages(self, channels: dict[int, Channel], condition: str) -> Iterator[RawMessage]:
        query = f'SELECT topic_id, timestamp, data FROM messages WHERE {condition} ORDER BY id'
        for number, log_ns, data in self._rows(query):
            yield channels[number], log_ns, data

    def _channels(self) -> dict[int, Channel]:
        definitions = {}
        if any(self._rows("SELECT name FROM sqlite_master WHERE name = 'message_definitions'")):
            query = (
                'SELECT topic_type, encoded_message_definition, encoding FROM message_definitions'
            )
            definitions = {kind: rest for kind, *rest in self._rows(query)}
        rows = self._rows('SELECT id, name, type, serialization_format FROM topics')
        return {row[0]: Channel(*row[1:], *definitions.get(row[2], ())) for row in rows}

    def _rows(self, query: str) -> Iterator[tuple]:
        # Immutable, so that no side file appears; the writable schema lets a cut file open.
        with closing(
            sqlite3.connect(f'{self.path.resolve().as_uri()}?immutable=1', uri=True)
        ) as db:
            try:
                db.execute('PRAGMA writable_schema = ON')
                yield from db.execute(query)
            except sqlite3.DatabaseError as error:
                self.report_loss(f'is cut short or damaged ({error}): all after that point is lost')


class Ros1(Storage):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path, name)
        # Counted at once, so that a file without its index fails to open.
        self._counts: Counter[Channel] = Counter()
        with self._open() as reader:
            for connection in reader.connections:
                self._counts[self._channel(connection)] += connection.msgcount

    def counts(self) -> dict[Channel, int]:
        return dict(self._counts)

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        with self._open() as reader:
            yield from self._messages(reader, topics)

    def read_first(self, topics: Collection[str], count: int) -> Iterator[RawMessage]:
        with self._open() as reader:
            for topic in topics:
                yield from islice(self._messages(reader, [topic]), count)

    def _messages(self, reader: Any, topics: Collection[str]) -> Iterator[RawMessage]:
        wanted = [connection for connection in reader.connections if connection.topic in topics]
        channels = {connection.id: self._channel(connection) for connection in wanted}
        for connection, log_ns, data in reader.messages(wanted) if wanted else ():
            yield channels[connection.id], log_ns, data

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from rosbags.rosbag1 import Reader, ReaderError

        try:
            with Reader(self.path) as reader:
                yield reader
        except (ReaderError, struct.error, RuntimeError, OSError) as error:
            raise SrlError(
                f'{self.name} is damaged ({error}): repair a copy with "rosbag reindex"'
            ) from None

    @staticmethod
    def _channel(connection: Any) -> Channel:
        return Channel(
            connection.topic, connection.msgtype, 'ros1', connection.msgdef.data, 'ros1msg'
        )


_KINDS: dict[bytes, Callable[[Path, str], Storage]] = {
    b'\x89MCAP': Mcap,
    b'SQLite format 3': Sqlite,
    b'#ROSBAG': Ros1,
}
SUFFIXES = ('.mcap', '.db3', '.bag', '.active', '.zstd', '.zst')


def is_storage(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or _head(path).startswith(tuple(_KINDS))


def open_storage(path: Path, scratch: Path) -> Storage:
    """Files that need unpacking or recovering are copied into `scratch`, never changed."""
    name, copy = str(path), scratch / 'storage'
    if _head(path).startswith(ZSTD_MAGIC):
        with path.open('rb') as packed, copy.open('wb') as unpacked:
            try:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
            except zstandard.ZstdError as error:
                raise SrlError(f'{name} is damaged ({error}): copy it again') from None
        path = copy
    journal = path.with_name(f'{path.name}-wal')
    recovering = journal.is_file() and journal.stat().st_size > 0
    if recovering:
        shutil.copyfile(path, copy)
        shutil.copyfile(journal, scratch / 'storage-wal')
        with closing(sqlite3.connect(copy)) as database, suppress(sqlite3.DatabaseError):
            database.execute('PRAGMA wal_checkpoint(TRUNCATE)')
        path = copy
    head = _head(path)
    # A recorder killed before its first write leaves an empty file, which is a cut MCAP too.
    kind = next(
        (kind for magic, kind in _KINDS.items() if magic.startswith(head[: len(magic)])), None
    )
    if kind is None:
        raise SrlError(f'{name} is not an MCAP, sqlite3 or ROS 1 bag file')
    storage = kind(path, name)
    if recovering:
        storage.report_loss('was not closed: its journal is read, but its last moments may be lost')
    return storage


def _head(path: Path) -> bytes:
    with path.open('rb') as file:
        return file.read(16)
