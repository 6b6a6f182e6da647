"""What a user of the ONNX file must do before and after it, stated in the file."""

import json

from srl_common import __version__
from srl_encoder.encoder import MIN_CONFIDENCE
from srl_encoder.model import ModelCard

PREPARATION = (
    'camera_N takes uint8 RGB frames of the Nth entry of "cameras". Cut its "crop" (x, y, width '
    'and height, on a picture of source_width by source_height; scale them for another size) or, '
    'if that is null, the largest centred box of the shape of width_px by height_px. Resize that '
    "to width_px by height_px by averaging, as OpenCV's INTER_AREA does. Do not normalise."
)
WINDOWING = (
    'Along axis 1, each input has "frames" instants, oldest first, "gap_s" seconds apart. The '
    'outputs are for the last. "sensors" has the numbers of "sensor_names" at those instants, in '
    'their own units.'
)
OUTPUTS = (
    '"state" is the state. "prediction" has the numbers of "prediction_names", and its covariance '
    'is diag(sigma^2) + shared shared^T. extra_N is the Nth of "extra_names". A model that was '
    'trained without labels gives only the state.'
)
WITHHOLDING = (
    'srl gives no estimate where confidence is under "min_confidence" or, if there is a '
    '"max_spread", where the norm of hypot(sigma, shared) / "error_scales" is above it. It also '
    'refuses pictures unlike those of training. This file does none of that.'
)
AVERAGING = (
    'The outputs are those of one window. If "averaging" is not null, srl publishes the average of '
    'all the windows of an event, weighted by their covariances, which is more exact. This file '
    'keeps no memory.'
)


def metadata_of(card: ModelCard) -> dict[str, str]:
    """Sentences as they are, and all else as JSON."""
    window, target = card.task.window, card.task.target
    values = {
        'srl_version': __version__,
        'frame_preparation': PREPARATION,
        'cameras': [camera.model_dump(mode='json') for camera in window.cameras],
        'windowing': WINDOWING,
        'frames': window.frames,
        'gap_s': window.gap_s,
        'sensor_names': [name for sensor in window.sensors for name in sensor.names],
        'outputs': OUTPUTS,
        'prediction_names': target.names,
        'prediction_units': target.units or (target.unit,) * len(target.names),
        'frame_id': target.frame_id,
        'extra_names': card.task.extra_names,
        'withholding': WITHHOLDING,
        'min_confidence': MIN_CONFIDENCE,
        'max_spread': card.max_spread,
        'memory': AVERAGING,
        'averaging': card.averaging and card.averaging.model_dump(mode='json'),
        'error_scales': card.error_scales or 1,
    }
    return {
        key: each if isinstance(each, str) else json.dumps(each) for key, each in values.items()
    }
