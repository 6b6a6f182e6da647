"""The interface of a trunk. A user's own needs only `build`."""

from typing import Any, ClassVar, Self

from pydantic import Field

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.task import Camera, Window
from srl_training.framework import keras, tf
from srl_training.objectives.problem import Problem
from srl_training.trunks.end_to_end import EndToEndFitter, Schedule
from srl_training.trunks.fitter import Fitter, Start


class Trunk(Config):
    """Turns one frame into features. Its fields are its config, which is saved with the model.

    A trunk that `narrows` is trained once; any other is trained anew for each width. One that
    `sees_window` takes all the frames of a window at once, and may still give features `by_frame`.
    A search that has other trunks doesn't try this one if they leave a share of a constant's error
    that it is `needless_below`, or if one that `ends_trials` has learned. One that is given to a
    search is used alone, unless it `competes` with the usual ones.
    """

    name: ClassVar[str]
    narrows: ClassVar[bool] = True
    sees_window: ClassVar[bool] = False
    by_frame: ClassVar[bool] = False
    needless_below: ClassVar[float] = 0.0
    competes: ClassVar[bool] = False
    ends_trials: ClassVar[bool] = False

    schedule: Schedule = Field(Schedule(), description='How it is trained.')

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if 'name' not in vars(cls):
            cls.name = cls.__name__.lower()

    def build(self, camera: Camera) -> Any:
        """A Keras layer or model, from frames of `camera.shape` in 0 to 1 to their features."""
        raise SrlError(f'the trunk {self.name} must define build(camera)')

    def layers(self, window: Window) -> list[Any]:
        """For each camera, what a Network takes as its trunk."""
        return [OnFrames(self.build(camera), camera) for camera in window.cameras]

    def settled_for(self, problem: Problem) -> Self:
        """With a value for each field that was left to depend on the data."""
        # Layers that can't be built are an error now, before the search has written anything.
        self.layers(problem.window)
        return self

    def restored(self, saved: dict[str, Any]) -> Self:
        """As `saved` describes it."""
        return self.parse(saved['config'], f'the trunk {self.name}') if 'config' in saved else self

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        def layers() -> list[Any]:
            return self.layers(problem.window)

        return EndToEndFitter(problem, start, layers, self.describe(), self.schedule)

    def describe(self) -> dict[str, Any]:
        return {'name': self.name, 'config': self.model_dump(mode='json')}


class OnFrames(keras.layers.Layer):
    """A built layer as a Network takes it: from 8-bit frames to a flat vector."""

    keypoint_columns = ()

    def __init__(self, layer: Any, camera: Camera) -> None:
        super().__init__()
        self.layer = layer
        self.features = int(tf.size(layer(tf.zeros((1, *camera.shape)))))
        self.built = True

    def call(self, frames: Any, training: bool = False) -> Any:
        features = self.layer(tf.cast(frames, tf.float32) / 255, training=training)
        return tf.reshape(features, (-1, self.features))
