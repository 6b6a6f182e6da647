"""The best linear state of any width over a trained fusion, in closed form."""

import numpy as np

from srl_training.network.network import Architecture, Network


def narrow(
    source: Network,
    architecture: Architecture,
    window_features: np.ndarray,
    kept: np.ndarray | bool = True,
) -> Network:
    """A network that shares the trunks of `source` and copies the rest, around a new state.

    This is reduced-rank regression: the state holds the principal components of the linear
    decoder's predictions, each at unit variance. Dimensions beyond the target's own are filled
    from the source's state, and the decoder starts with no weight on them. A number of the target
    that is not `kept` is predicted as a constant.
    """
    network = Network(architecture, source.trunks)
    old, new = source.head, network.head
    for old_layer, new_layer in zip([old.fusion, *old.side], [new.fusion, *new.side], strict=True):
        new_layer.set_weights(old_layer.get_weights())
    new.target_centre = old.target_centre
    new.target_scale.assign(old.target_scale)

    states = old.parts(window_features).state.numpy().astype(np.float64)
    centre, covariance = states.mean(axis=0), np.atleast_2d(np.cov(states.T, bias=True))
    state_kernel, state_bias = old.state.get_weights()
    decoder_kernel, decoder_bias = old.decoder.get_weights()
    mean_prediction, decoder_kernel = centre @ decoder_kernel + decoder_bias, decoder_kernel * kept
    axes = _principal_axes(decoder_kernel.T @ covariance @ decoder_kernel)[:, : architecture.width]
    spare = np.resize(_principal_axes(covariance).T, (architecture.width, len(centre))).T
    projection = np.hstack([decoder_kernel @ axes, spare])[:, : architecture.width]
    spread = np.sqrt(np.abs(np.einsum('ij,ik,kj->j', projection, covariance, projection)) + 1e-12)
    projection /= spread
    readout = np.zeros((architecture.width, architecture.target_size))
    readout[: axes.shape[1]] = axes.T
    new.state.set_weights([state_kernel @ projection, (state_bias - centre) @ projection])
    new.decoder.set_weights([readout * spread[:, None], mean_prediction])
    return network


def _principal_axes(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(covariance)[1][:, ::-1]
