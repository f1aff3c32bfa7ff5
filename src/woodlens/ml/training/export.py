"""From a torch network to the ONNX graph and the half-precision weights of a model file."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from woodlens.core import Array

INPUT, OUTPUT = "input", "output"
# With `reduce_range`, ONNX Runtime gives each filter's largest weight this many steps.
_WEIGHT_STEPS = 64


def export_graph(network: nn.Module, example: Tensor, *, free_axes: Sequence[int]) -> bytes:
    """Trace a network of one input and one output. Both may have any size along `free_axes`."""
    file = io.BytesIO()
    sizes = {name: {axis: f"{name}_{axis}" for axis in free_axes} for name in (INPUT, OUTPUT)}
    with quiet():
        torch.onnx.export(
            network.eval(), (example,), file,  # type: ignore[arg-type]
            input_names=[INPUT], output_names=[OUTPUT], dynamic_axes=sizes, opset_version=17, dynamo=False,
        )  # fmt: skip
    return file.getvalue()


def quantise(graph: bytes, samples: Iterable[Array], *, byte_input: tuple[float, int] | None = None) -> bytes:
    """Make a graph 8-bit, with ranges measured on `samples` of its input. Its last convolution stays in floats.

    With `byte_input` (step, zero), the result takes uint8 values that stand for step x (value - zero).
    """
    model = onnx.load_from_string(graph)
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    pixels, last = convolutions[0].input[0], convolutions[-1].name
    rounded = {node.input[1] for node in convolutions[:-1]}
    for weights in (each for each in model.graph.initializer if each.name in rounded):
        weights.CopyFrom(onnx.numpy_helper.from_array(round_weights(onnx.numpy_helper.to_array(weights)), weights.name))
    overrides = {}
    if byte_input is not None:
        step, zero = np.array(byte_input[0], np.float32), np.array(byte_input[1], np.uint8)
        overrides[pixels] = [{"scale": step, "zero_point": zero}]
    with tempfile.TemporaryDirectory() as folder, quiet():
        result = Path(folder, "quantised.onnx")
        quantization.quantize_static(
            model, result, _Samples(samples),
            per_channel=True, activation_type=quantization.QuantType.QUInt8, nodes_to_exclude=[last],
            # 7-bit weights: full ones overflow on processors without VNNI, and give other answers there.
            reduce_range=True,
            extra_options={"TensorQuantOverrides": overrides, "CalibMovingAverage": True},
        )  # fmt: skip
        model = onnx.load(result)
    if byte_input is not None:
        _take_bytes(model.graph, pixels)
    return model.SerializeToString()


def round_weights(filters: Array) -> Array:
    """Round a convolution's weights to their 7-bit steps so that each kernel's sum stays, and then each filter's.

    Neighbouring inputs are alike, so errors that cancel do far less harm (Guo et al. 2022, arXiv 2202.07471).
    """
    step = np.maximum(np.abs(filters).reshape(len(filters), -1).max(axis=1), 1e-12)[:, None, None] / _WEIGHT_STEPS
    exact = filters.reshape(*filters.shape[:2], -1) / step
    steps = exact.round()
    for shape in (exact.shape, (len(exact), 1, -1)):
        exact, steps = exact.reshape(shape), steps.reshape(shape)
        missing = (exact - steps).sum(axis=2, keepdims=True).round()
        # The weights that were rounded furthest the wrong way are rounded the other way.
        ranks = ((steps - exact) * np.sign(missing)).argsort(axis=2).argsort(axis=2)
        steps += np.sign(missing) * (ranks < np.abs(missing))
    return (steps * step).reshape(filters.shape).astype(np.float32)


def half_weights(network: nn.Module) -> dict[str, Array]:
    """The weights that further teaching starts from. Vectors keep full precision: variances can be tiny."""
    return {name: (value.half() if value.ndim > 1 else value).numpy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Mapping[str, Array]) -> None:
    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def _take_bytes(graph: onnx.GraphProto, pixels: str) -> None:
    """Drop the step that quantises `pixels`, since a picture's bytes are already that step's output."""
    (step,) = (node for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] == pixels)
    step.CopyFrom(onnx.helper.make_node("Identity", [pixels], step.output))
    graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    del graph.value_info[:]


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterable[Array]) -> None:
        self._feeds = ({INPUT: sample} for sample in samples)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


@contextmanager
def quiet() -> Iterator[None]:
    """The exporters' advice is for a network's author, not for a user who trains one."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
