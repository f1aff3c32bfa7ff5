from typing import Annotated

import typer

from woodlens.cli._console import print_json, print_table


def command(*, as_json: Annotated[bool, typer.Option("--json", help="One JSON object a method.")] = False) -> None:
    """List the named methods and their settings."""
    from woodlens.methods import METHODS
    from woodlens.ml import settings_of

    rows: list[tuple[str, str, str]] = []
    for method in METHODS:
        settings = {name: parameter.default for name, parameter in settings_of(method.fit).items()}
        if as_json:
            print_json(
                {"method": method.name, "task": method.task, "description": method.description, "settings": settings}
            )
        rows.append((method.name, method.task, method.description))
        if settings:
            rows.append(("", "", "  --set " + ", ".join(f"{name}={value}" for name, value in settings.items())))
    if not as_json:
        print_table(("method", "task", "what it is"), rows)
