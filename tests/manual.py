"""Runs the examples of a page of the manual as they are written, in the current folder."""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

ROOT = Path(__file__).parents[1]


def examples(page):
    """The language and text of each fenced block of a page, named from the repository's root."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def run_examples(page, cli, *, adapt=lambda arguments: arguments, **other_languages):
    """Run the Python blocks and the `woodlens` commands in order, and return the commands' runs.

    `adapt` may change a command's arguments, to shorten a training, or return None for one that another test runs.
    A block of `output` is compared with what the block before it printed. A block of `text` is only for reading.
    A block in another language goes to the function of that name.
    """
    runs, names, printed = [], {}, ""
    assert examples(page)
    for language, code in examples(page):
        if language == "python":
            with redirect_stdout(io.StringIO()) as captured:
                exec(code, names)
            printed = captured.getvalue()
        elif language == "sh":
            new_runs = list(run_commands(code, cli, adapt))
            runs += new_runs
            printed = "".join(run.err + run.out for run in new_runs)
        elif language == "output":
            check_output(page, code, printed)
        elif language != "text":
            other_languages[language](code)
    return runs


def run_commands(code, cli, adapt):
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        target = words[-1] if words[-2:-1] == [">"] else None
        if words[:1] == ["woodlens"] and (arguments := adapt(words[1 : -2 if target else None])) is not None:
            run = cli(*arguments)
            assert run.status == 0, f"{line}\n{run.err}"
            if target:
                Path(target).write_text(run.out, "utf-8")
            yield run


def check_output(page, shown, printed):
    """Each line that a page shows must have been printed. A line of three dots stands for lines that are left out."""
    printed_lines = set(map(without_figures, printed.splitlines()))
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            assert without_figures(line) in printed_lines, f"{page} shows {line!r}, but this was printed:\n{printed}"


def without_figures(line):
    """Figures, and so the widths of columns, differ between processors. Slashes differ between systems."""
    return " ".join(re.sub(r"-?\d+([.,]\d+)*", "0", line).replace("\\", "/").split())
