"""A model's sensor, read from the messages of a topic."""

from typing import Any

from srl_common.errors import SrlError
from srl_common.fields import NotInMessage, TopicField, read_field
from srl_common.task import Sensor


class SensorReader:
    """A sensor that came from a bag knows its numbers by name. Any other takes them in order."""

    def __init__(self, sensor: Sensor, field: TopicField) -> None:
        self.sensor, self.field = sensor, field
        self._name_of: dict[str, str] = {}
        if sensor.message_type and TopicField.parse(sensor.name).path == field.path:
            self._name_of = {name: name for name in sensor.names}
        self._heard: set[str] = set()

    @property
    def unheard(self) -> list[str]:
        """The sensor's numbers that no message has held yet."""
        return [name for name in self.sensor.names if name not in self._heard]

    def read(self, message: Any, arrival_s: float) -> tuple[float, dict[str, float]]:
        """The stamp, and those of the sensor's numbers that this message holds."""
        try:
            reading = read_field(message, self.field.path)
        except NotInMessage:
            return arrival_s, {}
        except SrlError as error:
            raise SrlError(f'on {self.field.topic}, {error}') from None
        if not self._name_of:
            self._name_of = self._pair(list(reading.numbers))
        pairs = reading.numbers.items()
        numbers = {self._name_of[path]: value for path, value in pairs if path in self._name_of}
        self._heard.update(numbers)
        return reading.stamp_s or arrival_s, numbers

    def _pair(self, paths: list[str]) -> dict[str, str]:
        """By the first message, since later ones may list the same joints in another order."""
        names = self.sensor.names
        if set(paths) <= set(names):
            return {name: name for name in names}
        if len(paths) != len(names):
            raise SrlError(
                f"{self.field} has {len(paths)} numbers, and the model's {self.sensor.name} has "
                f'{len(names)}: name a field of that size'
            )
        return dict(zip(paths, names, strict=True))
