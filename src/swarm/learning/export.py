"""Writes a trained network as an ONNX file, and checks that it computes the same."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from swarm.common.errors import InputError
from swarm.common.outputs import replacing
from swarm.pilot.layout import PLANAR, SIZE
from swarm.pilot.model import open_session
from swarm.sim.actions import Action, velocity
from swarm.world.records import Array

OPSET = 17
TOLERANCE = 1e-4


class TrainingError(Exception):
    """A run that went wrong by itself, such as one that diverged. It has replaced no model."""


def export(
    network: nn.Module, samples: Array, names: tuple[str, str], metadata: dict[str, str], path: Path
) -> None:
    """Export `network` with an input and an output of these `names`, and check it on `samples`."""
    network = copy.deepcopy(network).cpu()
    inputs, buffer = torch.from_numpy(samples), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter takes far longer
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # the result is checked below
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


def load_weights(network: nn.Module, path: Path) -> None:
    """Give `network` the weights of the ONNX file that one like it was exported as."""
    graph = onnx.load(path, load_external_data=False).graph
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:  # equal weights are stored once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    try:
        network.load_state_dict({key: torch.tensor(weights[key]) for key in network.state_dict()})
    except (KeyError, RuntimeError):
        raise InputError(f"{path}: its weights do not fit the network of its recipe") from None


class _Scaled(nn.Module):
    def __init__(self, network: nn.Module, action: Action) -> None:
        super().__init__()
        self.network, self.action = network, action

    def forward(self, observation: Tensor) -> Tensor:
        return velocity(self.action, observation, self.network(observation).clamp(-1, 1), torch)


def export_policy(network: nn.Module, path: Path, action: Action = "course") -> None:
    """Write any network from observations to the environments' actions as a model that flies."""
    samples = np.random.default_rng(0).uniform(-1, 1, (64, SIZE)).astype(np.float32)
    scaled = _Scaled(copy.deepcopy(network), action).eval()
    export(scaled, samples, ("observation", "velocity"), {"swarm.observation": PLANAR.name}, path)
