"""Finding the targets and their inputs. Nothing here needs atheris."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

_HERE = Path(__file__).parent


def target_names() -> list[str]:
    return sorted(module.name for module in iter_modules([str(_HERE / "targets")]))


def load(name: str) -> ModuleType:
    return import_module(f"fuzz.targets.{name}")


def corpus_folder(name: str) -> Path:
    """Inputs that once showed a fault."""
    return _HERE / "corpus" / name


def inputs(name: str) -> list[bytes]:
    kept = sorted(corpus_folder(name).glob("*"))
    return [*load(name).seeds(), *(path.read_bytes() for path in kept)]
