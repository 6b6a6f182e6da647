"""From a recorded message's bytes to its fields."""

import re
import struct
from functools import cache
from typing import Any

import zstandard
from rosbags import typesys
from rosbags.serde import SerdeError

from srl_common.errors import SrlError
from srl_data.sources.bag_files import ZSTD_MAGIC, Channel

# Fast DDS pads some messages with empty arrays, by more than rosbags' own reader accepts.
MAX_PADDING = 32
_FAULTS = (SerdeError, zstandard.ZstdError, struct.error, IndexError, ValueError)


def deserialize(channel: Channel, data: bytes) -> Any:
    """By the definition that the bag carries or, failing that, the standard one. None if broken."""
    kind = channel.type if channel.type.count('/') > 1 else channel.type.replace('/', '/msg/')
    defined = False
    for source in (_own_store, _standard_store):
        store = source(channel, kind)
        if store is not None and channel.serialization in ('ros1', 'cdr'):
            defined = True
            try:
                is_ros1 = channel.serialization == 'ros1'
                return store.deserialize_ros1(data, kind) if is_ros1 else _cdr(store, kind, data)
            except _FAULTS:
                continue
    if not defined:
        raise SrlError(
            f'cannot read {channel.topic}: the bag has no ROS definition of {channel.type}; '
            'record it as MCAP with ROS 2 Iron or later'
        )
    return None


def _cdr(store: Any, kind: str, data: bytes) -> Any:
    if data[:4] == ZSTD_MAGIC:
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    layout = store.get_msgdef(kind)
    read = layout.deserialize_cdr_le if data[1] else layout.deserialize_cdr_be
    message, end = read(memoryview(data)[4:], 0, layout.cls, store)
    if not 0 <= len(data) - 4 - end <= MAX_PADDING:
        raise ValueError('the message does not fit its definition')
    return message


@cache
def _own_store(channel: Channel, kind: str) -> Any:
    store = typesys.get_typestore(typesys.Stores.EMPTY)
    try:
        if channel.definition_format in ('ros1msg', 'ros2msg') and channel.definition:
            store.register(typesys.get_types_from_msg(channel.definition, kind))
        elif channel.definition_format == 'ros2idl':
            for part in re.split(r'^=+\nIDL: .*\n', channel.definition, flags=re.MULTILINE)[1:]:
                store.register(typesys.get_types_from_idl(part))
        store.get_msgdef(kind)
    except (typesys.TypesysError, KeyError):
        return None
    return store


def _standard_store(channel: Channel, kind: str) -> Any:
    store = _standard_types(is_ros1=channel.serialization == 'ros1')
    return store if kind in store.fielddefs else None


@cache
def _standard_types(is_ros1: bool) -> Any:
    return typesys.get_typestore(typesys.Stores.ROS1_NOETIC if is_ros1 else typesys.Stores.LATEST)
