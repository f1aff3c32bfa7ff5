"""Opening a model file's ONNX graphs."""

from threading import Lock

import onnxruntime
from onnxruntime import InferenceSession

from woodlens.core import Array, UsageError, core_count, in_worker

# On Windows, ONNX Runtime reports usage to Microsoft unless told not to.
onnxruntime.disable_telemetry_events()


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
        raise UsageError(f"the model's network cannot be loaded: {str(error).splitlines()[0]}") from error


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
