"""Runs the examples of a page of the manual as they are written, in the current folder."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def examples(page):
    """The language and text of each fenced block of a page, named from the repository's root."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def run_examples(page, cli, *, adapt=lambda arguments: arguments, **other_languages):
    """Run the Python blocks and the `woodlens` commands in order, and return the commands' runs.

    `adapt` may change a command's arguments, to shorten a training, or return None for one that another test runs.
    A block in another language goes to the function of that name. A block of `text` is only for reading.
    """
    runs, names = [], {}
    assert examples(page)
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                target = words[-1] if words[-2:-1] == [">"] else None
                if words[:1] == ["woodlens"] and (arguments := adapt(words[1 : -2 if target else None])) is not None:
                    runs.append(cli(*arguments))
                    assert runs[-1].status == 0, f"{line}\n{runs[-1].err}"
                    if target:
                        Path(target).write_text(runs[-1].out, "utf-8")
        elif language != "text":
            other_languages[language](code)
    return runs
