"""A bundle folder: written aside, tested there, and only then put in place."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from tokbuild.bundle.card import model_card
from tokbuild.bundle.vocab_table import vocab_table
from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import foreign_files, whole_folder
from tokbuild.verify.checks import require
from tokbuild.verify.load_test import check_in_place
from tokbuild.verify.report import Report

# transformers lets these override tokenizer_config.json.
_STALE = (
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "additional_chat_templates",
)


def write_bundle(
    target: Path,
    definition: Definition,
    examine: Callable[[Path, Callable[[], object]], Report],
) -> Report:
    """`examine` tests the files in the folder that it is given, and raises on a fault.

    It is also given work that it may do while it waits.
    """
    if stale := [name for name in _STALE if (target / name).exists()]:
        raise TokbuildError.of(
            f"`{target / stale[0]}` is not from this build, and would override its settings",
            "delete it, or choose another output folder",
        )
    reports: list[Report] = []

    def write(folder: Path) -> None:
        for name, text in definition.files().items():
            (folder / name).write_bytes(text.encode())
        table = cache(lambda: vocab_table(definition.file).encode())
        reports.append(examine(folder, table))
        (folder / "vocab.tsv").write_bytes(table())
        (folder / "README.md").write_bytes(model_card(definition, reports[0]).encode())

    with whole_folder(target, write) as folder:
        if foreign_files(folder):
            require([check_in_place(folder)])
    return reports[0]
