"""Running a model file's ONNX graphs, in overlapping tiles so that memory does not grow with the picture."""

import math
from itertools import pairwise
from threading import Lock
from typing import NamedTuple

import onnxruntime
from onnxruntime import InferenceSession

from woodlens.core import Array, ModelError, core_count, in_worker

# On Windows, ONNX Runtime reports usage to Microsoft unless told not to.
onnxruntime.disable_telemetry_events()


class OnnxNetwork:
    """A graph of one input and one output, which several threads may run at once."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._sessions: dict[int, InferenceSession] = {}
        self._opening = Lock()

    def __call__(self, inputs: Array) -> Array:
        # A batch already keeps every core busy; one picture on its own needs them all.
        threads = 1 if in_worker() else core_count()
        with self._opening:
            if threads not in self._sessions:
                self._sessions[threads] = open_session(self._graph, threads=threads)
        return self._sessions[threads].run(None, {"input": inputs})[0]


class Tile(NamedTuple):
    """Pixels along one axis: those that the network is shown, and those among them whose output is kept."""

    shown: slice
    kept: slice

    @property
    def kept_in_tile(self) -> slice:
        return slice(self.kept.start - self.shown.start, self.kept.stop - self.shown.start)


def open_session(graph: bytes, *, threads: int) -> onnxruntime.InferenceSession:
    """A session on the CPU. Several threads may run it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle workers would otherwise spin between runs, on the cores that decode the next picture.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no base class.
        raise ModelError(f"the model's network cannot be loaded: {str(error).splitlines()[0]}") from error


def tiles(length: int, *, size: int, context: int, step: int = 1) -> list[Tile]:
    """The fewest tiles of at most `size` pixels whose kept parts cover `length` once.

    Each tile is shown `context` more pixels where it meets another. `size`, `context` and every tile's start are
    multiples of `step`, so that all tiles share the network's grid.

    >>> [(tile.shown.start, tile.shown.stop) for tile in tiles(400, size=320, context=48)]
    [(0, 248), (152, 400)]
    """
    inner_steps = math.ceil((length - 2 * context) / step)
    count = max(math.ceil(inner_steps * step / (size - 2 * context)), 1)
    bounds = [0, *(context + inner_steps * index // count * step for index in range(1, count)), length]
    return [
        Tile(slice(max(start - context, 0), min(stop + context, length)), slice(start, stop))
        for start, stop in pairwise(bounds)
    ]
