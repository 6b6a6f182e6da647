"""The encoder's parameters, and the topics on which they put a model's streams."""

from pydantic import Field

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.fields import TopicField
from srl_common.task import Window


class Parameters(Config):
    model: str = Field('default', description='A model folder, or "default".')
    compressed: bool = Field(False, description='Read CompressedImage, not Image.')
    cameras: str = Field(
        '', description="NAME=TOPIC, with commas between; by default, each camera's name."
    )
    sensors: str = Field(
        '', description="NAME=TOPIC.FIELD, with commas between; by default, each sensor's name."
    )
    clock_offset_s: float = Field(
        0.0, description="How far the cameras' clock is ahead of this node's and the sensors'."
    )
    reliable: bool = Field(False, description='Subscribe reliably; best-effort hears any camera.')
    lockstep: bool = Field(False, description='Subscribe reliably and acknowledge each frame.')

    def camera_topics(self, window: Window) -> dict[str, str]:
        """By the camera's name. A lone camera has the usual topic."""
        topics = {camera.name: camera.name for camera in window.cameras}
        if len(topics) == 1:
            topics = dict.fromkeys(topics, 'camera/image_raw' + '/compressed' * self.compressed)
        return _overridden(topics, self.cameras, 'cameras')

    def sensor_fields(self, window: Window) -> dict[str, TopicField]:
        """By the sensor's name. One that came from a bag is named after its field."""
        fields = {
            sensor.name: sensor.name if sensor.message_type else '' for sensor in window.sensors
        }
        fields = _overridden(fields, self.sensors, 'sensors')
        for name in (name for name, field in fields.items() if not field):
            raise SrlError(
                f"say where the model's sensor {name} is published: set the parameter sensors "
                f'to {name}=TOPIC.FIELD, such as {name}=/joint_states.position'
            )
        return {name: TopicField.parse(field) for name, field in fields.items()}


def _overridden(defaults: dict[str, str], pairs: str, parameter: str) -> dict[str, str]:
    given = {}
    for pair in filter(str.strip, pairs.split(',')):
        name, _, place = map(str.strip, pair.partition('='))
        if name not in defaults or not place:
            remedy = f'write NAME=TOPIC for any of {", ".join(defaults)}'
            raise SrlError(
                f"parameter {parameter}: {pair.strip()} fits none of the model's {parameter}: "
                f'{remedy if defaults else "it has none"}'
            )
        given[name] = place
    return defaults | given
