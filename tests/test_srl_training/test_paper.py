import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from srl_training.paper import PaperPreset

import srl
from srl_data.dataset.dataset import Dataset
from srl_training.export import export
from srl_training.objectives.problem import Problem
from srl_training.settings import SearchSettings


def test_the_real_weights_load_train_and_export(throws: Dataset, tmp_path):
    problem = Problem(throws, SearchSettings(preset='paper', tolerance=1000, effort=0.02))
    problem.validation = problem.validation[:10]
    problem.judge = type(problem.judge)('p95', problem.validation.episode)
    preset = PaperPreset(problem)
    network = preset.fit(2, attempt=0)

    published = load_file(hf_hub_download('timm/efficientnet_b0.ra_in1k', 'model.safetensors'))
    stem = network.trunk.trainable_variables[0].numpy()
    change = np.abs(stem - published['conv_stem.weight'].transpose(2, 3, 1, 0))
    assert 0 < change.max() < 0.02
    assert network.parameters['trunk'] > 4e6

    export(network, problem, preset.validation_features(network), tmp_path)
    card = srl.Encoder.load(tmp_path).card
    assert (card.preset, card.dimension) == ('paper', 2)


@pytest.mark.parametrize('exists', [False, True])
def test_weights_that_cannot_be_loaded_are_an_error(throws, tmp_path, exists):
    weights = tmp_path if exists else tmp_path / 'missing'
    with pytest.raises(srl.SrlError, match='--weights'):
        srl.search(throws, 3, tmp_path / 'model', preset='paper', weights=str(weights))
