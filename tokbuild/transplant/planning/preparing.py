"""The tokenizers' part in moving a saved model: reading both, and writing the new one."""

from pathlib import Path

from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.model_files import ModelFiles
from tokbuild.transplant.planning.move_plan import MovePlan, Outline, plan_move
from tokbuild.transplant.planning.passages import read_documents
from tokbuild.transplant.planning.roles import with_roles
from tokbuild.verify.load_test import check_in_place


def read_inputs(
    files: ModelFiles, tokenizer: str, old_tokenizer: str | None, corpus: Path | None
) -> tuple[Definition, Definition, list[str] | None]:
    """The old tokenizer, the new one and the corpus."""
    documents = read_documents(corpus) if corpus else None
    if not (old := definition_of(old_tokenizer) if old_tokenizer else files.tokenizer()):
        raise TokbuildError.of(
            f"`{files.name}` holds no tokenizer, so what its ids stand for is unknown",
            "name the one that it was trained with in `--old-tokenizer`",
        )
    new = with_roles(definition_of(tokenizer, guess_roles=False), old)
    return old, new, documents


def prepare(
    folder: Path, old: Definition, new: Definition, documents: list[str] | None, model: Outline
) -> MovePlan:
    """Plan the move, and write the tokenizer beside the model's config.json."""
    plan = plan_move(old, new, model, documents)
    _fitted(new, old, model, plan).write(folder)
    if plan.sample:  # fail now, not after minutes of calibration
        check_tokenizer(folder)
    return plan


def check_tokenizer(folder: Path) -> None:
    """For some values of `model_type`, AutoTokenizer puts that model's pipeline in ours' place."""
    if not (check := check_in_place(folder)).passed:
        raise TokbuildError.of(
            f"beside this model's config.json, {check.detail}",
            "transformers forces its own pipeline on this type of model: make the tokenizer "
            "with `base:` naming the model, so that it has that pipeline too",
        )


def _fitted(new: Definition, old: Definition, model: Outline, plan: MovePlan) -> Definition:
    """The new tokenizer with the settings that are the model's: inputs, length and end tokens."""
    names = new.wrapper.model_input_names
    if not model.takes_segments:
        names = [name for name in names if name != "token_type_ids"]
    elif "token_type_ids" in old.wrapper.model_input_names:
        names = old.wrapper.model_input_names
    length = new.wrapper.model_max_length or old.wrapper.model_max_length
    special = {token.id: token.content for token in new.file.added_tokens if token.special}
    roles = dict(new.wrapper.roles)
    for role in ("bos", "eos", "pad"):
        if (heir := plan.forward.get(plan.old.roles.get(role, -1))) in special:
            roles.setdefault(role, special[heir])
    wrapper = new.wrapper.replace(model_input_names=names, model_max_length=length, roles=roles)
    return Definition(new.file, wrapper)
