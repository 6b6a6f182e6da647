"""Finds a model's streams in a recording, and connects the player to the encoder for them."""

import re
from pathlib import Path
from typing import Any

from srl_common.errors import SrlError
from srl_common.images import is_compressed
from srl_common.task import Window
from srl_data.sources.model_inputs import ModelInputs
from srl_data.sources.recordings import open_recording
from srl_encoder.node import Parameters


def connect_streams(window: Window, player: dict[str, Any], encoder: dict[str, Any]) -> None:
    """Takes the two nodes' parameters, and changes them in place.

    The encoder's `cameras` and `sensors` come naming the recording's topics, and are changed to
    name the player's. Those are relative, so that a replay stays inside its namespace.
    """
    try:
        _connect(window, player, encoder)
    except SrlError as error:
        # The readers name the options of commands, which a launch spells in its own way.
        text = re.sub(r'--rate-hz( (?=\d))?', 'rate_hz:=', str(error))
        raise SrlError(re.sub(r'--topic( (?=/))?', 'topic:=', text)) from None


def _connect(window: Window, player: dict[str, Any], encoder: dict[str, Any]) -> None:
    places = Parameters(cameras=encoder['cameras'], sensors=encoder['sensors'])
    first, *others = places.camera_topics(window).values()
    if not others and not places.cameras:
        first = player['topic']
    fields = [str(field) for field in places.sensor_fields(window).values()]

    with open_recording(Path(player['bag']), first or None, player['rate_hz'] or None) as recording:
        cameras = [recording, *map(recording.other_camera, others)]
        # This stops at the first input that the model can take, and says why if there is none.
        inputs = ModelInputs(cameras, fields, window, encoder['clock_offset_s'])
        any(moment.pictures for moment in inputs)
        compressed = is_compressed(next(recording.undecoded_frames()).image)
        found = [recording.find_field(field) for field in fields]

    topics = dict.fromkeys([each.topic for each in cameras[1:]] + [each.topic for each in found])
    played = {topic: f'stream_{number}' for number, topic in enumerate(topics, 1)}
    player |= {'topic': first, 'streams': _pairs(played)}
    played[recording.topic] = 'camera/image_raw' + '/compressed' * compressed
    camera_topics = zip(window.cameras, cameras, strict=True)
    encoder['cameras'] = _pairs({each.name: played[at.topic] for each, at in camera_topics})
    sensor_fields = zip(window.sensors, found, strict=True)
    encoder['sensors'] = _pairs(
        {each.name: at._replace(topic=played[at.topic]) for each, at in sensor_fields}
    )


def _pairs(values: dict[str, Any]) -> str:
    return ','.join(f'{key}={value}' for key, value in values.items())
