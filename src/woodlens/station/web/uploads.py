"""Uploaded files on disk for the readers. Of an upload's name, only its digits and a known suffix reach the path."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from fastapi import UploadFile

from woodlens.boards import SHIPPED, Rules, load_rules, parse_rules
from woodlens.core import InputError, UsageError
from woodlens.io import read_text
from woodlens.station.labels import storable

_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


def shown_name(upload: UploadFile) -> str:
    return storable(re.split(r"[/\\]", upload.filename or "")[-1])[-200:] or "upload"


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[str, str] = {}
        self._saved = re.compile(rf"(?:{re.escape(f'{folder}{os.sep}')})?(upload-[a-j]+-[0-9_]*\.\w+)")

    def save(self, upload: UploadFile, suffixes: Collection[str] = ()) -> Path:
        name = PurePosixPath(shown_name(upload))
        # The digits tell whether a frame is missing, so no others are added.
        digits = "_".join(re.findall("[0-9]+", name.stem))[-80:]
        suffix = name.suffix.lower() if name.suffix.lower() in suffixes else ".upload"
        path = self._folder / f"upload-{str(len(self._names)).translate(_AS_LETTERS)}-{digits}{suffix}"
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        self._names[path.name] = shown_name(upload)
        return path

    def named(self, text: object) -> str:
        """A message with the user's own names in place of the paths."""
        return self._saved.sub(lambda found: self._names.get(found[1], found[0]), str(text))

    def rules(self, name: str | None, upload: UploadFile | None, model_kinds: Collection[str]) -> Rules | None:
        """An uploaded rule file, or a shipped one. A name is never taken as a path."""
        if upload:
            return parse_rules(read_text(self.save(upload)), source=shown_name(upload), model_kinds=model_kinds)
        if name and name not in SHIPPED:
            raise UsageError(f'the rules are "{name}": choose from {", ".join(SHIPPED)}, or upload a rule file')
        return load_rules(name) if name else None


@contextmanager
def receiving() -> Iterator[Uploads]:
    with TemporaryDirectory(prefix="woodlens-") as folder:
        uploads = Uploads(Path(folder))
        try:
            yield uploads
        except (UsageError, InputError) as error:
            raise UsageError(uploads.named(error)) from error
