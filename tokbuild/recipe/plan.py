"""A recipe resolved into a pipeline: every default derived, every rule checked."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tokbuild.diagnostics import Diagnostic, collecting, refuse
from tokbuild.recipe import steps
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.base import read_base
from tokbuild.recipe.resolve.decoder import (
    derive_decoder,
    with_ctc_steps,
    with_implied_options,
    with_token_guards,
)
from tokbuild.recipe.resolve.kmers import kmer_split
from tokbuild.recipe.resolve.model_options import keeps_base_vocabulary, resolve_model
from tokbuild.recipe.resolve.numbering import after_existing
from tokbuild.recipe.resolve.post_processor import (
    following_roles,
    resolve_post_processor,
    undeclared,
    with_offsets_kept,
)
from tokbuild.recipe.resolve.sides import with_sides_agreed
from tokbuild.recipe.resolve.stated_ids import with_gaps_filled, with_slots_renamed
from tokbuild.recipe.resolve.text_steps import (
    resolve_normalizer,
    resolve_pre_tokenizer,
)
from tokbuild.recipe.resolve.tokens import (
    Declared,
    declare,
    matched_after_normalizing,
    merged_with_base,
)
from tokbuild.recipe.resolve.wrapper_options import resolve_padding, resolve_wrapper
from tokbuild.recipe.rules.inert import inert_parts
from tokbuild.recipe.rules.job_rules import job_faults, respelling_faults, trainer_faults
from tokbuild.recipe.rules.method_rules import atom_base_faults, unstated_superwords
from tokbuild.recipe.rules.pipeline_rules import pipeline_faults, step_faults
from tokbuild.recipe.rules.runtime_rules import runtime_faults
from tokbuild.recipe.rules.token_rules import token_faults
from tokbuild.recipe.word_files import words_in
from tokbuild.schema import decoders
from tokbuild.schema.ctc import ctc_decoder
from tokbuild.schema.models import BPE, ids_of
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition

if TYPE_CHECKING:
    from tokbuild.formats.read.differences import Comparison


@dataclass(frozen=True)
class Plan:
    """With `trainer`, the definition has no vocabulary yet, and so no ids."""

    recipe: Recipe
    definition: Definition
    base: TokenizerFile | None
    declared: list[Declared]
    words: list[str] = field(default_factory=list)  # of `extend`, with its files read
    warnings: list[Diagnostic] = field(default_factory=list)
    comparison: "Comparison | None" = None  # of the base with the runtime that it came from

    @property
    def file(self) -> TokenizerFile:
        return self.definition.file


def resolve(
    recipe: Recipe, base_commit: str | None = None, has_split_words: Callable[[], bool] = bool
) -> Plan:
    """Raises with every fault that does not merely follow from another."""
    with recipe.locating():
        faults = list(job_faults(recipe))
        if not recipe.base:
            return _Resolution(recipe, None, faults).plan(has_split_words)
        refuse(faults)  # before any download
        base = read_base(recipe.base, recipe.root, base_commit)
        plan = _Resolution(recipe, base.definition, faults).plan(has_split_words)
        changed = map(recipe.locate, base.comparison.warnings if base.comparison else [])
        return replace(plan, comparison=base.comparison, warnings=[*changed, *plan.warnings])


class _Resolution:
    """Overrides the base's sections, if there is a base, with the recipe's, and collects faults."""

    def __init__(self, recipe: Recipe, inherited: Definition | None, faults: list[Diagnostic]):
        self.recipe, self.inherited, self.faults = recipe, inherited, faults
        self.declared, self.roles = declare(recipe, faults)
        tokens = [item.token for item in self.declared]
        if inherited and keeps_base_vocabulary(recipe):
            with collecting(faults):
                inherited = with_slots_renamed(inherited, self.declared)
        if inherited:
            tokens, self.roles = merged_with_base(recipe, inherited, self.declared, self.roles)
        self.base = inherited.file if inherited else None
        self.file = (self.base or TokenizerFile(model=BPE())).replace(added_tokens=tokens)

    def plan(self, has_split_words: Callable[[], bool]) -> Plan:
        recipe, faults = self.recipe, self.faults
        self._resolve_post_processing()
        count = len(faults)
        self._resolve_text_steps(lambda: recipe.expect.lossless or has_split_words())
        with collecting(faults):
            base_model = self.base.model if self.base else None
            spelling = Spelling.of(self.file)
            self._set(model=resolve_model(recipe, base_model, self.roles.get("unk"), spelling))
        if len(faults) == count:  # else the rules would judge a pipeline that was not asked for
            with collecting(faults):
                self._derive_dependent_settings()
                self._check_and_set_decoder()
        with collecting(faults):
            old_wrapper = self.inherited.wrapper if self.inherited else None
            wrapper = resolve_wrapper(recipe, self.file, old_wrapper, self.roles)
        with collecting(faults):
            listed = recipe.extend.words if recipe.extend else []
            words = list(words_in(listed, recipe.root, ("extend", "words")))
        if faults:
            raise recipe.refusal(faults)
        file, notes = self._numbered()
        definition = Definition(file, wrapper)
        notes += [*self._own_findings(definition), *unstated_superwords(recipe, file)]
        notes += runtime_faults(recipe, definition) if recipe.runtimes else []
        if any(note.severity == "error" for note in notes):
            raise recipe.refusal(notes)
        warnings = list(map(recipe.locate, notes))
        return Plan(recipe, definition, self.base, self.declared, words, warnings)

    def _numbered(self) -> tuple[TokenizerFile, list[Diagnostic]]:
        file, notes = self.file, list[Diagnostic]()
        if self.recipe.trainer:
            return file, notes
        if self.base and keeps_base_vocabulary(self.recipe) and not self.recipe.methods:
            file, notes = with_gaps_filled(file, self.base, self.declared)
        return after_existing(file, file.model), notes

    def _own_findings(self, definition: Definition) -> list[Diagnostic]:
        """What can never act, but for what the base has already, which `verify` reports."""
        found = inert_parts(definition)
        inherited = inert_parts(self.inherited) if self.inherited and found else []
        quirks = {each.message for each in inherited}
        return [each for each in found if each.message not in quirks]

    def _set(self, **sections: Any) -> None:
        self.file = self.file.replace(**sections)

    def _resolve_post_processing(self) -> None:
        """The post-processor, truncation and padding."""
        recipe, faults = self.recipe, self.faults
        known = dict.fromkeys(token.content for token in self.file.added_tokens)
        known |= dict.fromkeys(ids_of(self.file.model) if keeps_base_vocabulary(recipe) else ())
        if recipe.spells_out("post_processor"):
            self._set(post_processor=None)
            with collecting(faults):
                processor = resolve_post_processor(recipe.post_processor, known, self.roles)
                self._set(post_processor=processor)
        elif self.inherited:
            old = self.inherited.wrapper.roles
            self._set(post_processor=following_roles(self.file.post_processor, old, self.roles))
        if recipe.spells_out("truncation"):
            self._set(truncation=recipe.truncation)
        if recipe.spells_out("padding"):
            with collecting(faults):
                padding = recipe.padding and resolve_padding(recipe.padding, self.file, self.roles)
                self._set(padding=padding)
        elif self.file.padding and recipe.special_tokens.pad:
            self._set(padding=self.file.padding.replace(pad_token=self.roles["pad"]))
        with collecting(faults):
            self.file = with_sides_agreed(self.file, recipe)
        # A base's post-processor and padding may name special tokens that the recipe has replaced.
        named = [token for token, _ in tokens_added_by(self.file.post_processor)]
        named += [self.file.padding.pad_token] if self.file.padding else []
        faults += [
            undeclared(token, known, ("special_tokens",)) for token in named if token not in known
        ]

    def _resolve_text_steps(self, is_exact: Callable[[], bool]) -> None:
        recipe = self.recipe
        if recipe.spells_out("normalizer"):
            self._set(normalizer=resolve_normalizer(recipe.normalizer))
        if recipe.spells_out("pre_tokenizer"):
            with collecting(self.faults):
                self._set(
                    pre_tokenizer=resolve_pre_tokenizer(recipe.pre_tokenizer, recipe.root, is_exact)
                )
        elif isinstance(kmers := getattr(recipe.model, "vocab", None), steps.Kmers):
            self._set(pre_tokenizer=kmer_split(kmers))

    def _derive_dependent_settings(self) -> None:
        """Settings that must agree with the text steps. An untouched base keeps its own."""
        recipe, base = self.recipe, self.base
        if recipe.spells_out("decoder"):
            pad = self.roles.get("pad")
            given = [with_implied_options(s, self.file, pad) for s in steps.flatten(recipe.decoder)]
            self._set(decoder=decoders.Sequence.of(given))
        elif isinstance(ctc := self.file.decoder, decoders.CTC) and recipe.special_tokens.pad:
            self._set(decoder=ctc.replace(pad_token=self.roles["pad"]))
        if step_faults(self.file):
            return  # the rest runs those steps
        has_own_steps = not base or self.file.text_steps != base.text_steps
        if has_own_steps or recipe.spells_out("decoder"):
            self.file = with_ctc_steps(self.file)
        if (is_given := recipe.spells_out("post_processor")) or has_own_steps:
            self._set(post_processor=with_offsets_kept(self.file, is_inherited=not is_given))
        if has_own_steps:
            self._set(added_tokens=matched_after_normalizing(self.file, self.declared))

    def _check_and_set_decoder(self) -> None:
        """Run the rules and settle the decoder. A base keeps its quirks, which `verify` reports."""
        recipe, base = self.recipe, self.base
        is_kept = recipe.spells_out("decoder") or ctc_decoder(self.file)
        is_derived = not is_kept and (not base or _signature(self.file) != _signature(base))
        if is_derived:
            self._set(decoder=None)
        found = pipeline_faults(self.file, with_decoder=not is_derived)
        quirks = {fault.message for fault in pipeline_faults(base)} if base and found else set()
        self.faults += [fault for fault in found if fault.message not in quirks]
        self.faults += atom_base_faults(recipe, self.file)
        if recipe.trainer:
            self.faults += trainer_faults(recipe.trainer, self.file)
        if base and keeps_base_vocabulary(recipe) and not self.faults:
            self.faults += respelling_faults(base, self.file)
        if any(fault.key[:1] in (("normalizer",), ("pre_tokenizer",)) for fault in self.faults):
            return  # the rest runs those steps
        old = {t.content for t in self.inherited.file.added_tokens} if self.inherited else set()
        new = [item for item in self.declared if item.token.content not in old]
        self.faults += token_faults(self.file, new)
        if is_derived:
            self._set(decoder=derive_decoder(self.file))
        guarded = self.file.added_tokens if is_derived else [item.token for item in new]
        self._set(decoder=with_token_guards(self.file, guarded))


def _signature(file: TokenizerFile) -> object:
    """All that a decoder has to match."""
    return file.text_steps, file.model.type, Spelling.of(file.replace(added_tokens=[]))
