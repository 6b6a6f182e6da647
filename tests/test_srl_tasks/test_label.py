import numpy as np
import pytest

import srl
from support import cli
from support.throws import Room


def misses(labels, room):
    """By row of the CSV: metres from the true landing, and seconds from its time."""
    rows, truth = np.genfromtxt(labels, delimiter=',', names=True), np.array(room.touchdowns)
    _, time_s, x, y = truth[np.abs(rows['time_s'][:, None] - truth[:, 1]).argmin(axis=1)].T
    return np.hypot(rows['x_m'] - x, rows['y_m'] - y), np.abs(rows['time_s'] - time_s)


@pytest.mark.slow
def test_throws_are_labelled_from_a_marker_of_unknown_size(tmp_path):
    room, labels = Room(), tmp_path / 'touchdowns.csv'
    account = cli.figures('label', room.record(tmp_path / 'bag'), '-o', labels)
    metres, seconds = misses(labels, room)
    assert account['throws'] == len(metres) >= 5
    assert metres.mean() < 0.04
    assert seconds.max() < 0.02
    assert account['marker_size_m'] == pytest.approx(0.6, rel=0.03)
    with pytest.raises(srl.SrlError, match='overwrite'):
        srl.label(tmp_path / 'bag', labels)
