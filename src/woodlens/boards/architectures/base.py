"""What the architectures share."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

from onnxruntime import InferenceSession

from woodlens.boards.decode import Box
from woodlens.core.arrays import Array, Picture
from woodlens.core.parallel import core_count, in_worker
from woodlens.io.runtime import open_session


class Found(NamedTuple):
    """A defect in the pixels of the straightened board."""

    kind: str
    score: float
    box: Box
    # n x 2, within the box.
    outline: Array


# From a board that runs down its picture, and the lowest score to report.
Finder = Callable[[Picture, float], list[Found]]
# From a batch of one input to its output.
Network = Callable[[Array], Array]


class OnnxNetwork:
    """A graph that several threads may run at once."""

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
