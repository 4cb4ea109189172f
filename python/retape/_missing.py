"""What a public module does for a name that it lacks."""

import importlib
import sys
from types import ModuleType

ADVICE = 'retape has only a part of PyTorch: see "What isn\'t there" in docs/differences.md.'


def explain_missing_names() -> None:
    """Adds the fallback to each public module that has been imported."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "retape" and "._" not in name:
            add_fallback(module)


def add_fallback(module: ModuleType) -> None:
    """Makes a missing attribute import the submodule of that name, or explain its absence."""

    def find(name: str) -> ModuleType | list[str]:
        if name == "__all__":  # Without this, `help` leaves out all that the module re-exports.
            return [key for key in vars(module) if not key.startswith("_")]
        full_name = f"{module.__name__}.{name}"
        if "__path__" in vars(module) and name.isidentifier() and not name.startswith("__"):
            try:
                found = importlib.import_module(full_name)
            except ModuleNotFoundError as error:
                if error.name != full_name:
                    raise
            else:
                explain_missing_names()
                return found
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}. {ADVICE}")

    vars(module).setdefault("__getattr__", find)
