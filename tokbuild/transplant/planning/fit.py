"""Whether a tokenizer and a model belong together, judged without weights or torch."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from tokbuild.diagnostics import Diagnostic
from tokbuild.formats.read.tokenizer_files import MODEL_CONFIG
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.model_config import ModelConfig
from tokbuild.transplant.planning.model_files import GENERATION_CONFIG, ModelFiles
from tokbuild.transplant.planning.roles import model_roles, role_ids
from tokbuild.transplant.planning.template_checks import template_faults
from tokbuild.transplant.planning.token_matching import EQUIVALENT_ROLE, TokenMapping
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex


def check_fit(definition: Definition, model: str | Path) -> list[Diagnostic]:
    """Compare a tokenizer with the model's sizes, its token ids and its own tokenizer."""
    files, ours = ModelFiles(model), VocabularyIndex(definition.file)
    own = files.tokenizer()
    theirs = VocabularyIndex(own.file) if own else None
    configs = files.json(MODEL_CONFIG), files.json(GENERATION_CONFIG)
    settings = ModelConfig(*configs, tokens=(theirs or ours).size)
    command = f"tokbuild adapt {shlex.quote(str(model))} TOKENIZER --out DIR"
    way_out = f"move the model to this tokenizer with `{command}`; resizing it is not enough"
    found = [
        *_size_faults(ours, theirs, settings.rows, way_out),
        *(_token_faults(ours, theirs, settings.rows, way_out) if theirs else []),
        *role_faults(definition, ours, settings, way_out),
    ]
    if not (own and theirs):
        message = f"`{model}` holds no tokenizer, so only its size and special ids were compared"
        return [*found, Diagnostic(message, severity="warning")]
    if any(fault.severity == "error" for fault in found):
        return found
    same = {index: index for index in ours.tokens}
    sources = [[index] for index in range(ours.size)]
    roles = model_roles(own, theirs, settings), role_ids(definition, ours)
    found += template_faults(TokenMapping(theirs, ours, *roles, sources, set(same), same), settings)
    return found + _segmentation_faults(ours, theirs)


def _size_faults(
    ours: VocabularyIndex, theirs: VocabularyIndex | None, rows: int, way_out: str
) -> Iterator[Diagnostic]:
    beyond = sorted(index for index in ours.tokens if index >= rows)
    if beyond:
        # Some models are published so: bart-large-cnn has no row for its `<mask>`.
        is_published = theirs is not None and set(beyond) <= theirs.special & ours.special
        yield Diagnostic(
            f"the model has {rows:,} rows, so {len(beyond):,} of the tokens have none, "
            f"starting with {ours.show(beyond[0])}",
            "keep those tokens out of its input" if is_published else way_out,
            severity="warning" if is_published else "error",
        )
    elif not theirs and ours.size < 0.9 * rows:  # padding takes a few percent at most
        message = f"the model has {rows:,} rows, but the tokenizer only {ours.size:,} tokens"
        yield Diagnostic(message, way_out)


def _token_faults(
    ours: VocabularyIndex, theirs: VocabularyIndex, rows: int, way_out: str
) -> Iterator[Diagnostic]:
    def agree(index: int) -> bool:
        if index in ours.special and index in theirs.special:  # renamed, unless it has moved
            return ours.ids.get(theirs.tokens[index], index) == index
        return ours.tokens.get(index) == theirs.tokens[index] or (
            ours.forms.get(index) == theirs.forms[index]
        )

    known = sorted(index for index in theirs.tokens if index < rows)
    if wrong := [index for index in known if not agree(index)]:
        shared = [index for index in wrong if index in ours.tokens] or wrong
        example = shared[len(shared) // 2]
        yield Diagnostic(
            f"{len(wrong):,} of the model's {len(known):,} ids stand for other text in this "
            f"tokenizer: {example} is {theirs.show(example)} to the model, "
            f"but {ours.show(example)} here",
            way_out,
        )
    elif extra := [i for i in ours.tokens.keys() - theirs.tokens.keys() if i < rows]:
        yield Diagnostic(
            f"{len(extra):,} tokens, such as {ours.show(min(extra))}, fall on rows that the "
            "model's own tokenizer does not use, so they were never trained",
            way_out,
        )


def role_faults(
    definition: Definition, ours: VocabularyIndex, settings: ModelConfig, way_out: str
) -> Iterator[Diagnostic]:
    by_role, seen = role_ids(definition, ours), set()
    for setting in settings.all:
        role, ids = setting.role, setting.ids
        if not ids or (setting.name, *ids) in seen:
            continue
        seen.add((setting.name, *ids))
        if role and role in by_role:
            fitting = {by_role[role], by_role.get(EQUIVALENT_ROLE.get(role, role))}
            fitting |= ours.special - set(by_role.values())  # such as the end of a chat turn
            if fitting.isdisjoint(ids):
                yield Diagnostic(
                    f"`{setting}` is {ids[0]}, which is {ours.show(ids[0])}; the tokenizer's "
                    f"`{role}` token is {ours.show(by_role[role])}, id {by_role[role]}",
                    way_out,
                    severity="warning" if role == "pad" else "error",
                )
        elif role == "eos" and ours.added.isdisjoint(ids):
            message = f"`{setting}` is {ids[0]}, which is {ours.show(ids[0])}, not a special token"
            yield Diagnostic(message, way_out)


def _segmentation_faults(ours: VocabularyIndex, theirs: VocabularyIndex) -> list[Diagnostic]:
    """The same vocabulary can still be used differently, by another normalizer or other merges."""
    ids = sorted(theirs.tokens.keys() - theirs.special)
    pieces = [theirs.forms[i].text.decode(errors="ignore") for i in ids[:: 1 + len(ids) // 1000]]
    for text in ("The year 2024, Café.", *map("".join, zip(pieces, pieces[::-1], strict=True))):
        encodings = [side.encode(text) for side in (theirs, ours)]
        if encodings[0] != encodings[1]:
            before, after = (" ".join(map(theirs.show, ids)) for ids in encodings)
            message = f"the ids agree, but what the model knows as {before} is cut into {after}"
            way_out = "keep the model's normalizer, pre-tokenizer and merges, or fine-tune it"
            return [Diagnostic(message, way_out, severity="warning")]
    return []
