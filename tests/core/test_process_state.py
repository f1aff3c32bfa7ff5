"""Importing woodlens, and reading pictures with it, changes nothing for the rest of a program."""

import json
import subprocess
import sys
from pathlib import Path

from PIL import Image

import woodlens

LIST_LIBRARIES = """
import importlib, json, sys
for name in json.load(sys.stdin):
    importlib.import_module(name)
print(json.dumps([name for name in sys.modules if name.partition(".")[0] not in ("woodlens", "__main__")]))
"""
COMPARE_STATE = """
import contextlib, csv, importlib, json, locale, logging, mimetypes, os, signal, sys, threading, warnings
libraries, modules, pictures = json.load(sys.stdin)
for name in libraries:
    with contextlib.suppress(ImportError):
        importlib.import_module(name)
import cv2, matplotlib, numpy
from PIL import Image, ImageFile
Image.init()
mimetypes.init()

def state():
    loggers = {"": logging.root, **logging.root.manager.loggerDict}
    return {
        "warnings": list(warnings.filters),
        "environment": dict(os.environ),
        "interpreter": (os.getcwd(), list(sys.path), sys.excepthook, sys.getrecursionlimit(), sys.getswitchinterval()),
        "threads": threading.active_count(),
        "signals": (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        "locale": locale.setlocale(locale.LC_ALL),
        "csv": csv.field_size_limit(),
        "mimetypes": dict(mimetypes.types_map),
        "logging": {
            name: (log.level, list(log.handlers))
            for name, log in loggers.items()
            if isinstance(log, logging.Logger) and (log.level or log.handlers)
        },
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "opencv": (cv2.getNumThreads(), cv2.utils.logging.getLogLevel()),
        "pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, sorted(Image.OPEN)),
        "matplotlib": dict(dict.items(matplotlib.rcParams)),
    }

before = state()
for name in modules:
    importlib.import_module(name)
from woodlens.io import read_picture
for picture in pictures:
    read_picture(picture)
print(json.dumps([name for name, value in state().items() if value != before[name]]))
"""


def run(program, given):
    done = subprocess.run([sys.executable, "-c", program], input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def modules_outside_training():
    root = Path(woodlens.__file__).parent
    names = [("woodlens", *file.relative_to(root).with_suffix("").parts) for file in sorted(root.rglob("*.py"))]
    # The last two are scripts, which Python and Alembic run rather than import.
    left_out = {"training", "__main__", "migrations"}
    return [".".join(parts).removesuffix(".__init__") for parts in names if left_out.isdisjoint(parts)]


def test_importing_and_reading_pictures_change_nothing_process_wide(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.tif")
    pictures = [str(tmp_path / "a.tif"), str(Path(__file__).parents[1] / "io/red-left.heic")]
    modules = modules_outside_training()
    # Some libraries add warning filters of their own, so they are imported before the state is recorded.
    assert run(COMPARE_STATE, [run(LIST_LIBRARIES, modules), modules, pictures]) == []
