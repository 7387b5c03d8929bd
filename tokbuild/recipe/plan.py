"""A recipe resolved into a pipeline: every default derived, every rule checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import Diagnostic, collecting, refuse
from tokbuild.recipe import steps
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.decoder import derive_decoder, with_implied_options, with_token_guards
from tokbuild.recipe.resolve.model_options import keeps_base_vocabulary, resolve_model
from tokbuild.recipe.resolve.numbering import after_existing
from tokbuild.recipe.resolve.post_processor import resolve_post_processor, undeclared
from tokbuild.recipe.resolve.text_steps import (
    plain_pattern,
    resolve_normalizer,
    resolve_pre_tokenizer,
)
from tokbuild.recipe.resolve.tokens import Declared, declare, merged_with_base
from tokbuild.recipe.resolve.wrapper_options import resolve_padding, resolve_wrapper
from tokbuild.recipe.rules.job_rules import job_faults, respelling_faults, trainer_faults
from tokbuild.recipe.rules.pipeline_rules import pipeline_faults
from tokbuild.recipe.rules.token_rules import token_faults
from tokbuild.schema import decoders
from tokbuild.schema.component import pattern_text
from tokbuild.schema.models import BPE, ids_of
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition


@dataclass(frozen=True)
class Plan:
    """With `trainer`, the definition has no vocabulary yet, and so no ids."""

    recipe: Recipe
    definition: Definition
    base: TokenizerFile | None
    declared: list[Declared]

    @property
    def file(self) -> TokenizerFile:
        return self.definition.file


def resolve(
    recipe: Recipe, base_commit: str | None = None, has_split_words: Callable[[], bool] = bool
) -> Plan:
    """Raises with every fault that does not merely follow from another."""
    with recipe.locating():
        faults = list(job_faults(recipe))
        if recipe.base:
            refuse(faults)  # before any download
        return _Resolution(recipe, _read_base(recipe, base_commit), faults).plan(has_split_words)


def _read_base(recipe: Recipe, commit: str | None) -> Definition | None:
    if not (base := recipe.base):
        return None
    from tokbuild.formats.read.importing import read_tokenizer

    return read_tokenizer(
        base.source,
        root=recipe.root,
        revision=commit or base.revision,
        pattern=pattern_text(plain_pattern(base.pattern)) if base.pattern else None,
        special_tokens=base.special_tokens,
    ).definition


class _Resolution:
    """Overrides the base's sections, if there is a base, with the recipe's, and collects faults."""

    def __init__(self, recipe: Recipe, inherited: Definition | None, faults: list[Diagnostic]):
        self.recipe, self.inherited, self.faults = recipe, inherited, faults
        self.base = inherited.file if inherited else None
        self.declared, self.roles = declare(recipe, faults)
        tokens = [item.token for item in self.declared]
        if inherited:
            tokens, self.roles = merged_with_base(recipe, inherited, self.declared, self.roles)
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
                self._check_and_set_decoder()
        with collecting(faults):
            old_wrapper = self.inherited.wrapper if self.inherited else None
            wrapper = resolve_wrapper(recipe, self.file, old_wrapper, self.roles)
        if faults:
            raise recipe.refusal(faults)
        file = self.file if recipe.trainer else after_existing(self.file, self.file.model)
        return Plan(recipe, Definition(file, wrapper), self.base, self.declared)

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
        if recipe.spells_out("truncation"):
            self._set(truncation=recipe.truncation)
        if recipe.spells_out("padding"):
            with collecting(faults):
                padding = recipe.padding and resolve_padding(recipe.padding, self.file, self.roles)
                self._set(padding=padding)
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

    def _check_and_set_decoder(self) -> None:
        """Run the rules and settle the decoder. A base keeps its quirks, which `verify` reports."""
        recipe, base = self.recipe, self.base
        is_given = recipe.spells_out("decoder")
        is_derived = not is_given and (not base or _signature(self.file) != _signature(base))
        if is_given or is_derived:
            given = [with_implied_options(s, self.file) for s in steps.flatten(recipe.decoder)]
            self._set(decoder=decoders.Sequence.of(given))
        found = pipeline_faults(self.file, with_decoder=not is_derived)
        quirks = {fault.message for fault in pipeline_faults(base)} if base and found else set()
        self.faults += [fault for fault in found if fault.message not in quirks]
        if recipe.trainer:
            self.faults += trainer_faults(recipe.trainer, self.file)
        if base and keeps_base_vocabulary(recipe) and not self.faults:
            self.faults += respelling_faults(base, self.file)
        if any(fault.key[:1] in (("normalizer",), ("pre_tokenizer",)) for fault in self.faults):
            return  # the rest runs those steps
        old = {token.content for token in base.added_tokens} if base else set()
        new = [item for item in self.declared if item.token.content not in old]
        self.faults += token_faults(self.file, new)
        if is_derived:
            self._set(decoder=derive_decoder(self.file))
        guarded = self.file.added_tokens if is_derived else [item.token for item in new]
        self._set(decoder=with_token_guards(self.file, guarded))


def _signature(file: TokenizerFile) -> object:
    """All that a decoder has to match."""
    return file.text_steps, file.model.type, Spelling.of(file.replace(added_tokens=[]))
