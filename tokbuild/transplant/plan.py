"""All that a move decides before it touches a weight. Needs no torch."""

import math
from dataclasses import dataclass, replace

from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.fit import role_faults
from tokbuild.transplant.matching import Matching, match
from tokbuild.transplant.meanings import Meanings
from tokbuild.transplant.renumbering import Change, renumber
from tokbuild.transplant.roles import model_roles, role_ids
from tokbuild.transplant.settings import Settings
from tokbuild.transplant.templates import chat_faults, template_faults


@dataclass(frozen=True)
class Plan:
    matching: Matching
    settings: Settings
    rows: int  # of the moved model
    changes: list[Change]
    warnings: list[Diagnostic]

    def advice_to_keep_ids(self) -> str:
        """The way out for a model that computes with the number of a token, not only its row."""
        old = self.matching.old
        named = sorted({i for setting in self.settings.all for i in setting.ids} & old.special)
        listed = ", ".join(f"{old.show(index)} at {index}" for index in named[:10])
        return f"order `special_tokens` in the recipe so that they keep their ids: {listed}"


def plan_move(old: Definition, new: Definition, settings: Settings) -> Plan:
    """Match the vocabularies and renumber the settings, or raise every reason why not."""
    before, after = Meanings(old.file), Meanings(new.file)
    if any(index >= settings.rows for index in before.tokens.keys() - before.added):
        raise TokbuildError.of(
            f"the model has {settings.rows:,} rows for the {before.size:,} tokens of its old "
            "tokenizer, so it was not trained with that one, or has been resized since",
            "start from the pretrained model and its own tokenizer, "
            "without calling `resize_token_embeddings`",
        )
    old_roles = model_roles(old, before, settings)
    matching = match(before, after, old_roles, role_ids(new, after), settings.rows)
    changes, faults = renumber(settings, matching)
    known = {fault.key for fault in faults}
    faults += [fault for fault in template_faults(matching, settings) if fault.key not in known]
    refuse(faults)
    rows = _row_count(settings.rows, before.size, after.size)
    if rows != settings.rows:
        changes = [Change(size.path, size.value, rows) for size in settings.sizes] + changes
    doubt = "that is the old tokenizer: check that the model was trained with it"
    misfits = [f for f in role_faults(old, before, settings, doubt) if f.severity == "error"]
    faults += [replace(fault, severity="warning") for fault in misfits[:1]]
    return Plan(matching, settings, rows, changes, faults + chat_faults(old, new, matching))


def _row_count(rows: int, old_tokens: int, new_tokens: int) -> int:
    """One row a token, rounded up if the model's were: T5 has 32,128 rows for 32,100 tokens."""
    if rows <= old_tokens:
        return new_tokens
    if new_tokens == old_tokens:
        return rows
    multiple = math.gcd(rows, 128)
    return math.ceil(new_tokens / multiple) * multiple
