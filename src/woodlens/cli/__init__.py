"""The command line. Each public module here is one command: its `command` function, named after the file."""

import gc
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from woodlens.core import InputError, UsageError

_TRAIN = "train_"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit status: 0 done, 1 some inputs failed, 2 wrong usage."""
    from woodlens.cli._console import log

    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe cannot encode every file name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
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
        # Spares Python a search through every module for garbage on its way out, a tenth of a short run.
        gc.freeze()


def _application(wanted: str) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    train = typer.Typer(no_args_is_help=True, help="Teach woodlens your own wood.")
    modules = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    # Loading only the command that was asked for keeps the start quick.
    for name in [wanted] if wanted in modules else modules:
        group = train if name.startswith(_TRAIN) else app
        group.command(name.removeprefix(_TRAIN).replace("_", "-"))(import_module(f"{__name__}.{name}").command)
    if train.registered_commands:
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
