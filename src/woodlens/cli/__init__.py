"""The command line. Each public module here has one `command` function, which the tables below give a name."""

import gc
import io
import sys
from collections.abc import Callable, Sequence

import typer

from woodlens.cli import (
    compare,
    crops,
    cut,
    demo,
    evaluate,
    grade,
    history,
    identify,
    inspect,
    labels,
    methods,
    pores,
    serve,
    spectra,
    train_classifier,
    train_detector,
    train_pores,
    watch,
)  # fmt: skip
from woodlens.cli._console import log
from woodlens.cli._process import exiting_on_signals, tolerant_output
from woodlens.core import InputError, UsageError

# Every run imports all these modules, so each imports its heavy libraries inside its command.
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.command,
    "inspect": inspect.command,
    "grade": grade.command,
    "cut": cut.command,
    "identify": identify.command,
    "evaluate": evaluate.command,
    "compare": compare.command,
    "methods": methods.command,
    "labels": labels.command,
    "crops": crops.command,
    "pores": pores.command,
    "spectra": spectra.command,
    "serve": serve.command,
    "watch": watch.command,
    "history": history.command,
}
_TRAIN_COMMANDS: dict[str, Callable[..., None]] = {
    "classifier": train_classifier.command,
    "detector": train_detector.command,
    "pores": train_pores.command,
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit status: 0 done, 1 some inputs failed, 2 wrong usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe cannot encode every file name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with exiting_on_signals(), tolerant_output():
        _run_command(arguments)


def _run_command(arguments: Sequence[str]) -> None:
    try:
        _application(arguments[0] if arguments else "")(list(arguments), prog_name="woodlens")
    except (UsageError, InputError) as error:
        log(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        log(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)


def run() -> None:
    """The program's entry point."""
    try:
        main()
    finally:
        # This skips Python's last garbage collection, which takes a tenth of a short run.
        gc.freeze()


def _application(wanted: str) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    # Typer takes time over each command's options, so it is given only the command that was asked for.
    if wanted in _COMMANDS:
        app.command(wanted)(_COMMANDS[wanted])
        return app
    train = typer.Typer(no_args_is_help=True, help="Teach woodlens your own wood.")
    for group, commands in ((app, _COMMANDS), (train, _TRAIN_COMMANDS)):
        for name, command in commands.items():
            group.command(name)(command)
    app.add_typer(train, name="train")
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("woodlens"))
        raise typer.Exit


def _root(
    version: bool = typer.Option(None, "--version", callback=_print_version, is_eager=True, help="Print the version."),
) -> None:
    """Machine vision for wood: inspect, grade and cut boards, and identify species."""
