"""The search with no labels on real footage, where nobody knows the answer.

If g1 gives a model, five labelled episodes are then searched from nothing and from that model.
"""

import numpy as np
from common import RUNS, table
from common import srl as command
from footage import predicted
from picture_sets import FOOTAGE, G1_TARGET, SETS

import srl
from srl_training.objectives.metrics import r_squared

FOLDER = RUNS / 'unlabelled'
SOURCES = {
    'mouse': [FOOTAGE / 'mouse/videos/m3v1mp4.mp4'],
    'g1': [FOOTAGE / 'g1', '--skip-episodes', '::5'],
}


def searched(name, source, **settings):
    """The model's folder, if there is one, and what the search says."""
    command('import', *source, '-o', FOLDER / name)
    model = FOLDER / 'models' / (name + ', from g1' * bool(settings))
    try:
        result = srl.search(FOLDER / name, out=model, overwrite=True, **settings)
    except srl.SrlError as error:
        print(name, error, flush=True)
        return None
    print(name, result.table(), sep='\n', flush=True)
    return model


def labelled(**settings):
    model = searched(
        'g1, labelled', [FOOTAGE / 'g1', *G1_TARGET, '--episodes', '1,2,4,7,8'], **settings
    )
    encoder, (_, test) = srl.Encoder.load(model), SETS['g1']()
    predictions, scored = predicted(encoder, FOLDER / 'g1, labelled', test)
    targets = scored.windows.targets
    return {
        'start': 'the unlabelled model' if settings else 'none',
        'trunk': encoder.card.trunk['name'],
        'mean error (rad)': float(np.linalg.norm(predictions - targets, axis=1).mean()),
        'R²': r_squared(predictions, targets),
    }


models = {name: searched(name, source) for name, source in SOURCES.items()}
if models['g1']:
    table([labelled(), labelled(start_from=models['g1'])])
