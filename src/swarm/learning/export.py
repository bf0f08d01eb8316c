"""Writes a trained network as an ONNX file, once it is seen to compute the same."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from swarm.outputs import replacing
from swarm.pilot.model import open_session
from swarm.world.records import Array

OPSET = 17
TOLERANCE = 1e-4


class TrainingError(Exception):
    """A run that went wrong by itself, such as one that diverged. It has replaced no model."""


def export(
    network: nn.Module, samples: Array, names: tuple[str, str], metadata: dict[str, str], path: Path
) -> None:
    """Export `network` with an input and an output of these `names`, and check it on `samples`."""
    inputs, buffer = torch.from_numpy(samples), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter takes far longer
        torch.onnx.export(
            network,
            (inputs[:2],),
            buffer,  # type: ignore[arg-type]
            input_names=[names[0]],
            output_names=[names[1]],
            dynamic_axes={name: {0: "N"} for name in names},
            opset_version=OPSET,
            do_constant_folding=False,  # keeps the weights under their own names
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, metadata)
    content = model.SerializeToString()
    exported = open_session(content, path).run(None, {names[0]: samples})[0]
    expected = network(inputs).detach().numpy()
    if not np.allclose(exported, expected, rtol=TOLERANCE, atol=TOLERANCE):
        error = np.abs(exported - expected).max()
        raise TrainingError(f"{path}: not written: ONNX differs from torch by {error:.3g}")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
