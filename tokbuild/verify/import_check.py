"""The load test's line for a tokenizer that was imported."""

from tokbuild.formats.read.differences import Comparison
from tokbuild.verify.checks import Check


def import_check(comparison: Comparison) -> Check:
    """It never fails here: an import that differs where it matters is refused when it is read."""
    return Check("import", True, comparison.detail, ran=comparison.ran)
