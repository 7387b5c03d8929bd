"""The optional packages, and the message for an installation that lacks one."""

from importlib import import_module

from tokbuild.diagnostics import TokbuildError

# For each extra of pyproject.toml: what pip is to install, and the modules that this brings.
_EXTRAS = {
    "adapt": ("torch", ["torch"]),
    "cluster": ("distributed", ["distributed"]),
    "mistral": ("mistral-common", ["mistral_common"]),
    "plots": ("matplotlib", ["matplotlib"]),
    "sentencepiece": ("sentencepiece protobuf", ["sentencepiece", "google.protobuf"]),
    "tiktoken": ("tiktoken", ["tiktoken"]),
}


def require_extra(extra: str, purpose: str) -> None:
    """Refuse to go on unless the extra's modules can be imported."""
    packages, modules = _EXTRAS[extra]
    try:
        for module in modules:
            import_module(module)
    except (ImportError, OSError) as error:  # the latter for a shared library that does not load
        raise TokbuildError.of(
            f"{purpose} needs {packages.replace(' ', ' and ')}: {error}",
            f"run `pip install {packages}`, or install tokbuild's `{extra}` extra",
        ) from error
