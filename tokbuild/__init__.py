"""Build verified, repeatable tokenizers from YAML recipes."""

import importlib
from typing import TYPE_CHECKING, Any

from tokbuild.diagnostics import TokbuildError
from tokbuild.version import __version__

if TYPE_CHECKING:
    from tokbuild.api import build, train
    from tokbuild.loading import load
    from tokbuild.measure.sweeping import sweep
    from tokbuild.presplit import encode_words
    from tokbuild.recipe.model import Recipe
    from tokbuild.transplant.weights.adapting import adapt

__all__ = [
    "Recipe",
    "TokbuildError",
    "__version__",
    "adapt",
    "build",
    "encode_words",
    "load",
    "sweep",
    "train",
]

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "Recipe": "recipe.model",
    "adapt": "transplant.weights.adapting",
    "build": "api",
    "encode_words": "presplit",
    "load": "loading",
    "sweep": "measure.sweeping",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokbuild' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tokbuild.{_HOMES[name]}"), name)
