"""How a command's process ends: when it is told to stop, and when its output can no longer be written."""

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from woodlens.cli._console import log

# Windows reports a closed pipe as an invalid argument.
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)
# A service manager's request, a closed terminal, and Windows's Ctrl-Break.
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class _TolerantStream:
    """A stream that remembers a failure to write in place of raising it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self.failure = error
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self.failure = error

    def finish(self) -> None:
        self.flush()
        if self.failure:
            # Otherwise Python tries the unwritten text again as it exits, and complains.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def tolerant_output() -> Iterator[None]:
    """Let a command finish its files though its output fails, as it does after `| head` or on a full disk."""
    if sys.stdout is None or sys.stderr is None:
        yield
        return
    out: Any = _TolerantStream(sys.stdout)
    err: Any = _TolerantStream(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        except SystemExit as end:
            out.flush()
            if out.failure is None or out.failure.errno in _CLOSED_PIPE:
                raise
            log(f"standard output: {out.failure.strerror}")
            raise SystemExit(end.code or 1) from None
        finally:
            out.finish()
            err.finish()


def stop_if_output_is_lost() -> None:
    """For a batch that writes no file: end it when its results can no longer reach anybody."""
    if getattr(sys.stdout, "failure", None):
        sys.exit(1)


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Unwind on a request to stop, as on Ctrl-C, so that unfinished files are removed."""

    def stop(number: int, _frame: object) -> None:
        # The request often comes twice, to the process and to its group.
        for each in handled:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays so.
    handled = [number for number in _STOP_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
