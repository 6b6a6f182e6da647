"""The error that a model was asked to stay under."""

import json
from contextlib import suppress

from srl_encoder.model import ModelFolder
from srl_training.search.results import RESULT

# That of `make default-model`. The shipped model comes without its search's result.
SHIPPED_TOLERANCE = 3.0


def tolerance_of(model: ModelFolder) -> float | None:
    """None if its search was given none, or if the result can no longer be read."""
    if model.card.sha256 == ModelFolder().card.sha256:
        return SHIPPED_TOLERANCE
    # SearchResult reads only the newest format, and every format has this key.
    with suppress(OSError, ValueError, KeyError):
        return json.loads((model.path / RESULT).read_bytes())['tolerance']
    return None
