"""Opening a model file's ONNX graphs."""

import onnxruntime

from woodlens.core.errors import UsageError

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
