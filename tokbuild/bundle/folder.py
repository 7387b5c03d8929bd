"""A bundle folder: written to a staging folder, tested there, and then renamed into place."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tokbuild.bundle.card import model_card
from tokbuild.bundle.vocab_table import vocab_table
from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import foreign_files, is_edited, whole_folder
from tokbuild.system.worker import Worker
from tokbuild.verify.checks import require
from tokbuild.verify.load_test import check_in_place
from tokbuild.verify.report import Report

CARD = "README.md"

# transformers lets these override tokenizer_config.json.
_OVERRIDING_FILES = (
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "additional_chat_templates",
)


@contextmanager
def staged(target: Path, worker: Worker) -> Iterator[Path]:
    """An empty folder to fill and test, which replaces `target` only if nothing fails."""
    if stale := [name for name in _OVERRIDING_FILES if (target / name).exists()]:
        raise TokbuildError.of(
            f"`{target / stale[0]}` is not from this build, and would override its settings",
            "delete it, or choose another output folder",
        )
    if is_edited(target, CARD):
        raise TokbuildError.of(
            f"`{target / CARD}` has been edited, and the new one would lack your changes",
            "put them in the recipe, as `card.license` and `card.text` or `card.text_file`; "
            "then delete that file",
        )
    with whole_folder(target) as staging:
        yield staging.path
        staging.seal()
        if foreign_files(staging.path):
            require([check_in_place(staging.path, worker)])


def write_card(folder: Path, definition: Definition, report: Report) -> None:
    """The files that are for people: the model card and the readable vocabulary."""
    (folder / "vocab.tsv").write_bytes(vocab_table(definition.file).encode())
    (folder / CARD).write_bytes(model_card(definition, report).encode())
