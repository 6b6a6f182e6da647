"""A model's ONNX file in ONNX Runtime."""

import numpy as np

import srl


def outputs_of(session, **inputs):
    values = session.run(None, {name: np.array([each]) for name, each in inputs.items()})
    return {out.name: value[0] for out, value in zip(session.get_outputs(), values, strict=True)}


def exported(model, folder):
    import onnxruntime

    from srl_training.onnx_export.run import export_onnx

    export_onnx(srl.Encoder.load(model), folder / 'model.onnx', overwrite=False)
    return onnxruntime.InferenceSession(folder / 'model.onnx')


def assert_onnx_agrees(model, frames, folder):
    """With LiteRT, on the export's made-up windows and on the first of these real frames."""
    encoder = srl.Encoder.load(model)
    window = np.array(frames[: encoder.card.task.window.frames])
    expected = encoder.head(np.array([encoder.encode([frame], None) for frame in window]))['state']
    state = outputs_of(exported(model, folder), camera_0=window)['state']
    np.testing.assert_allclose(state, expected, atol=5e-3 * max(np.abs(expected).max(), 1))
