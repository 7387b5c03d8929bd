"""A recipe resolved into a pipeline: every default derived, every rule checked."""

from dataclasses import dataclass, field
from typing import Any

from tokbuild.diagnostics import Diagnostic, collecting, refuse
from tokbuild.formats.reading import read_tokenizer
from tokbuild.recipe import decoding, steps
from tokbuild.recipe.job_rules import job_faults, trainer_faults
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.numbering import after_existing
from tokbuild.recipe.rules import pipeline_faults
from tokbuild.recipe.templates import resolve_post_processor, undeclared
from tokbuild.recipe.text_steps import plain_pattern, resolve_normalizer, resolve_pre_tokenizer
from tokbuild.recipe.tokens import Declared, declare, token_faults
from tokbuild.recipe.vocabulary import keeps_base_vocabulary, ready_made, resolve_model, with_bytes
from tokbuild.recipe.wrapping import resolve_padding, resolve_wrapper
from tokbuild.schema import decoders
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import Trait, pattern_text
from tokbuild.schema.models import BPE, Unigram, ids_of
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition, Role


@dataclass(frozen=True)
class Plan:
    """With `trainer`, the definition's vocabulary is empty and its ids are not yet set."""

    recipe: Recipe
    definition: Definition
    base: TokenizerFile | None = None
    declared: list[Declared] = field(default_factory=list)

    @property
    def file(self) -> TokenizerFile:
        return self.definition.file


def resolve(recipe: Recipe, base_commit: str | None = None) -> Plan:
    """Raises with every fault that does not merely follow from another."""
    with recipe.locating():
        faults = list(job_faults(recipe))
        if recipe.base:
            refuse(faults)  # before any download
        inherited = _read_base(recipe, base_commit)
        base = inherited.file if inherited else None
        declared, roles = declare(recipe, faults)
        file, is_whole = _assemble(recipe, inherited, declared, roles, faults)
        wrapper = None
        with collecting(faults):
            wrapper = resolve_wrapper(recipe, file, inherited.wrapper if inherited else None, roles)
        if is_whole:
            with collecting(faults):
                file = _checked(recipe, base, file, declared, faults)
        if faults or not wrapper:
            raise recipe.refusal(faults)
        if not recipe.trainer:
            file = after_existing(file, file.model, roles.get("unk") if not base else None)
        return Plan(recipe, Definition(file, wrapper), base, declared)


def _read_base(recipe: Recipe, commit: str | None) -> Definition | None:
    if not (base := recipe.base):
        return None
    return read_tokenizer(
        base.source,
        root=recipe.root,
        revision=commit or base.revision,
        pattern=pattern_text(plain_pattern(base.pattern)) if base.pattern else None,
        special_tokens=base.special_tokens,
    ).definition


def _assemble(
    recipe: Recipe,
    inherited: Definition | None,
    declared: list[Declared],
    roles: dict[Role, str],
    faults: list[Diagnostic],
) -> tuple[TokenizerFile, bool]:
    """The recipe's components over the base's, and whether the text steps and model resolved."""
    start = inherited.file if inherited else TokenizerFile(model=BPE())
    parts: dict[str, Any] = {"added_tokens": _tokens(recipe, inherited, declared, roles)}
    names = [token.content for token in parts["added_tokens"]]
    names += ids_of(start.model) if keeps_base_vocabulary(recipe) else []
    known = dict.fromkeys(names)
    if recipe.spells_out("post_processor"):
        parts["post_processor"] = None
        with collecting(faults):
            parts["post_processor"] = resolve_post_processor(recipe.post_processor, known, roles)
    if recipe.spells_out("truncation"):
        parts["truncation"] = recipe.truncation
    if recipe.spells_out("padding"):
        with collecting(faults):
            parts["padding"] = recipe.padding and resolve_padding(recipe.padding, known, roles)
    before = len(faults)
    if recipe.spells_out("normalizer"):
        parts["normalizer"] = resolve_normalizer(recipe.normalizer)
    if recipe.spells_out("pre_tokenizer"):
        with collecting(faults):
            lossless = recipe.expect.lossless
            parts["pre_tokenizer"] = resolve_pre_tokenizer(
                recipe.pre_tokenizer, recipe.root, lossless
            )
    with collecting(faults):
        unknown = roles.get("unk") or start.model.unk_token
        model = resolve_model(recipe, inherited.file.model if inherited else None, unknown)
        if recipe.model and recipe.model.vocab is not None:
            model = ready_made(recipe.model, model, recipe.root)
            model = with_bytes(model, start.replace(**parts).has(Trait.RESPELLS_BYTES))
        if isinstance(model, Unigram) and unknown and not keeps_base_vocabulary(recipe):
            # Unigram names its unknown token by id, so it needs a place until ids are set.
            pieces = model.vocab if unknown in ids_of(model) else [*model.vocab, (unknown, 0.0)]
            model = model.replace(vocab=pieces, unk_id=[p for p, _ in pieces].index(unknown))
        parts["model"] = model
    file, is_whole = start.replace(**parts), len(faults) == before
    needed = [token for token, _ in tokens_added_by(file.post_processor)]
    needed += [file.padding.pad_token] if file.padding else []
    faults += [
        undeclared(t, known, ("special_tokens",)) for t in dict.fromkeys(needed) if t not in known
    ]
    return file, is_whole


def _tokens(
    recipe: Recipe, inherited: Definition | None, declared: list[Declared], roles: dict[Role, str]
) -> list[AddedToken]:
    """The base's added tokens and then the recipe's. Fills in the roles that carry over."""
    tokens: dict[str, AddedToken] = {}
    if inherited:
        # A new vocabulary owes nothing to the old ids, so its special tokens can be replaced.
        drops_specials = not keeps_base_vocabulary(recipe) and recipe.special_tokens.in_order()
        old = inherited.file.added_tokens
        tokens = {token.content: token for token in old if not (drops_specials and token.special)}
        for role, token in inherited.wrapper.roles.items():
            if token in tokens:
                roles.setdefault(role, token)
        unknown = inherited.file.model.unk_token
        if unknown and "unk" not in roles and not keeps_base_vocabulary(recipe):
            tokens.setdefault(unknown, AddedToken(id=0, content=unknown, special=True))
    for item in declared:
        old_token = tokens.get(item.token.content)
        is_bare = item.entry.model_fields_set == {"content"}
        kept = (
            old_token
            and is_bare
            and old_token.replace(special=old_token.special or item.token.special)
        )
        tokens[item.token.content] = kept or item.token
    return list(tokens.values())


def _checked(
    recipe: Recipe,
    base: TokenizerFile | None,
    file: TokenizerFile,
    declared: list[Declared],
    faults: list[Diagnostic],
) -> TokenizerFile:
    """Settle the decoder and run the rules. A base's own quirks are kept, as `verify` reports."""
    is_reshaped = base is None or _shape(file) != _shape(base)
    derives_decoder = is_reshaped and not recipe.spells_out("decoder")
    if recipe.spells_out("decoder"):
        fitted = [decoding.fitted(step, file) for step in steps.flatten(recipe.decoder)]
        file = file.replace(decoder=decoders.Sequence.of(fitted))
    elif derives_decoder:
        file = file.replace(decoder=None)
    found = pipeline_faults(file, with_decoder=not derives_decoder)
    quirks = {fault.message for fault in pipeline_faults(base)} if base and found else set()
    faults += [fault for fault in found if fault.message not in quirks]
    if any(fault.key[:1] in (("normalizer",), ("pre_tokenizer",)) for fault in faults):
        return file  # the steps may not even run
    if derives_decoder:
        file = file.replace(decoder=decoding.derive_decoder(file))
    old = {token.content for token in base.added_tokens} if base else set()
    new = [item for item in declared if item.token.content not in old]
    faults += token_faults(file, new)
    if recipe.trainer:
        faults += trainer_faults(recipe.trainer, file)
    guarded = file.added_tokens if derives_decoder else [item.token for item in new]
    return file.replace(decoder=decoding.guarding(file, guarded))


def _shape(file: TokenizerFile) -> object:
    """All that a decoder has to match."""
    spelling = Spelling.of(file.replace(added_tokens=[]))
    return file.text_steps, file.model.type, spelling
