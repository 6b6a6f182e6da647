from types import SimpleNamespace

import numpy as np
import pytest

from srl import Encoder
from srl_encoder.estimate import Estimate

pytestmark = pytest.mark.slow


@pytest.mark.parametrize('correlation', [0.2, 0.5, 0.8])
def test_the_share_of_the_error_that_windows_have_in_common_is_found(correlation):
    from srl_training.export.calibration import error_correlation

    rng, episode = np.random.default_rng(0), np.repeat(np.arange(600), 3)
    common, own = rng.normal(size=(600, 2))[episode], rng.normal(size=(1800, 2))
    sigma = rng.uniform(0.1, 1, (1800, 2))
    misses = sigma * (correlation**0.5 * common + (1 - correlation) ** 0.5 * own)
    estimate = Estimate(misses, misses, np.ones(1800), sigma, 0 * sigma, {})
    frames = np.arange(3 * 1800).reshape(-1, 3)
    windows = SimpleNamespace(targets=0 * misses, nearest=frames, episode=episode)
    found = error_correlation(estimate, windows, np.arange(1800) / 10, span_s=0.6)
    assert found == pytest.approx(correlation, abs=0.06)


def test_a_search_on_throws_gives_a_model_that_averages(throws, searched, flight):
    encoder, (stamps_s, frames, _) = Encoder.load(searched.model), flight
    assert 0.1 < encoder.card.averaging.correlation < 0.9
    whole = list(map(encoder.push, frames[:71], stamps_s))[-1]
    encoder.reset()
    *_, alone = map(encoder.push, frames[52:71:9], stamps_s[52:71:9])
    assert whole.spread() < alone.spread()
