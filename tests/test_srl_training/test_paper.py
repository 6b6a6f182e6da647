import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import srl
from srl_training.export.model import Export
from srl_training.objectives.problem import Problem
from srl_training.settings import SearchSettings
from srl_training.trunks.paper import Paper
from support.onnx import assert_onnx_agrees

pytestmark = pytest.mark.slow


def test_the_real_weights_load_train_and_export(throws, tmp_path):
    problem = Problem(throws, SearchSettings(preset='paper', effort=0.02))
    problem.validation = problem.validation[:10]
    fitter = Paper().fitter(problem, start=lambda: None)
    network = fitter.fit(2, attempt=0, good_enough=lambda *_: True)

    published = load_file(hf_hub_download('timm/efficientnet_b0.ra_in1k', 'model.safetensors'))
    stem = network.trunks[0].trainable_variables[0].numpy()
    change = np.abs(stem - published['conv_stem.weight'].transpose(2, 3, 1, 0))
    assert 0 < change.max() < 0.02
    assert network.parameters['trunk'] > 4e6

    predictions = fitter.estimate(network, problem.validation).prediction
    scores = problem.scores(predictions, problem.validation)
    card = Export(network, problem, usual_spread=1).checked(tmp_path, scores).card
    assert (card.trunk['name'], card.dimension) == ('paper', 2)
    assert_onnx_agrees(tmp_path, throws.frames(np.arange(3)), tmp_path)


@pytest.mark.parametrize('exists', [False, True])
def test_weights_that_cannot_be_loaded_are_an_error(throws, tmp_path, exists):
    weights = tmp_path if exists else tmp_path / 'missing'
    with pytest.raises(srl.SrlError, match='--weights'):
        srl.search(throws, 3, tmp_path / 'model', preset='paper', weights=str(weights))
