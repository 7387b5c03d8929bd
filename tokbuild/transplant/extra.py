"""The message for an installation without torch."""

from importlib.util import find_spec

from tokbuild.diagnostics import TokbuildError


def require_torch() -> None:
    if not find_spec("torch"):
        raise TokbuildError.of(
            "moving a model needs PyTorch, which is not installed",
            "run `pip install torch`, or install tokbuild's `adapt` extra",
        )
