"""Machine vision for wood. `__init__.pyi` lists the public names, which are imported when first used."""

import lazy_loader

_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        # Importing this module and reading the package's metadata would slow down every start.
        from importlib.metadata import version

        return version(__name__)
    return _import_name(name)
