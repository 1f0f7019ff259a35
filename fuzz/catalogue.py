"""Finding the targets and their inputs. Nothing here needs atheris."""

from hashlib import sha1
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


def save_fault(name: str, data: bytes) -> Path:
    """Named by its hash, so that one input is saved once."""
    path = corpus_folder(name) / f"fault-{sha1(data).hexdigest()}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def inputs(name: str) -> list[bytes]:
    kept = sorted(corpus_folder(name).glob("*"))
    return [*load(name).seeds(), *(path.read_bytes() for path in kept)]
