"""Pipelines that the library accepts, and that then lose text, panic or misbehave.

The rules are written over the traits of components, or try the step on sample text.
"""

import re
from collections.abc import Iterator

from tokbuild.diagnostics import Diagnostic, Key, quoted
from tokbuild.recipe.resolve.tokens import tokens_written
from tokbuild.recipe.rules.decoder_rules import decoder_faults
from tokbuild.recipe.rules.step_rules import step_fault, words_after
from tokbuild.schema import models
from tokbuild.schema.component import Component, Trait, parts_of
from tokbuild.schema.lengths import FixedPadding
from tokbuild.schema.normalizers import Replace
from tokbuild.schema.offsets import adds_trimmed_space, trims_offsets, wrong_spans
from tokbuild.schema.pre_tokenizers import ByteLevel, Metaspace
from tokbuild.schema.tokenizer_file import TokenizerFile

_KeyedStep = tuple[Key, Component]

_OFFSET_TEXTS = ("hello big world", "a12, 字b")


def pipeline_faults(file: TokenizerFile, with_decoder: bool = True) -> list[Diagnostic]:
    """Everything wrong with a pipeline, whatever its vocabulary."""
    steps, faults = keyed_text_steps(file), step_faults(file)
    if not faults:  # the rest runs the steps
        faults = [*_order_faults(file, steps), *_model_faults(file)]
        faults += _unmatched_token_faults(file, steps)
        faults = faults or list(_offset_faults(file))
    if with_decoder and not faults:
        faults = list(decoder_faults(file))
    return [*faults, *_template_faults(file), *_length_faults(file)]


def step_faults(file: TokenizerFile) -> list[Diagnostic]:
    steps = keyed_text_steps(file) + _keyed_steps(file, "decoder")
    return [fault for step in steps if (fault := step_fault(*step))]


def keyed_text_steps(file: TokenizerFile) -> list[_KeyedStep]:
    return _keyed_steps(file, "normalizer") + _keyed_steps(file, "pre_tokenizer")


def _keyed_steps(file: TokenizerFile, section: str) -> list[_KeyedStep]:
    """Each step with the key that a recipe has for it."""
    parts = parts_of(getattr(file, section))
    return [((section, index), step) for index, part in enumerate(parts) for step in part.steps()]


def _removes_space(key: Key, step: Component) -> bool:
    if Trait.REMOVES_TEXT in step.traits:
        return " " not in "".join(words_after(key, step, "a b"))
    return Trait.REMOVES_SPACE in step.traits


def _order_faults(file: TokenizerFile, steps: list[_KeyedStep]) -> Iterator[Diagnostic]:
    is_decomposed = False
    for index, (key, step) in enumerate(steps):
        if Trait.NEEDS_DECOMPOSED in step.traits and not is_decomposed:
            message = f"{step.type} does nothing to `é` and the like unless they are decomposed"
            yield Diagnostic(message, "put `NFD` or `NFKD` before it", key)
        if step.traits & {Trait.COMPOSES, Trait.DECOMPOSES}:
            is_decomposed = Trait.DECOMPOSES in step.traits
        conflicts = (_conflict(file, before, (key, step)) for before in steps[:index])
        if conflict := next(filter(None, conflicts), None):
            yield Diagnostic(*conflict, key)


def _conflict(file: TokenizerFile, first: _KeyedStep, second: _KeyedStep) -> tuple[str, str] | None:
    """Why one step must not follow another, and how to fix it."""
    before, step = first[1], second[1]
    marker = before.space_marker if isinstance(before, Replace) else None
    is_same_marker = isinstance(step, Metaspace) and step.replacement == marker
    if Trait.RESPELLS_SPACE in before.traits & step.traits and not is_same_marker:
        return f"{before.type} and {step.type} both re-spell spaces", "keep one of them"
    if Trait.RESPELLS_BYTES in before.traits:
        message = f"{step.type} after {before.type} would see stand-ins for bytes, not text"
        return message, f"put {before.type} last in `pre_tokenizer`"
    if first[0][0] != "pre_tokenizer":
        return None
    removes_space, adds_prefix = _removes_space(*first), Trait.ADDS_PREFIX in step.traits
    if isinstance(step, ByteLevel) and adds_prefix:
        message = f"after {before.type}, ByteLevel would put a space before every piece"
        return message, "set `add_prefix_space: false`"
    if isinstance(step, ByteLevel) and removes_space and not models.affixes_of(file.model)[1]:
        message = f"{before.type} drops white space before ByteLevel, so words run together"
        return message, "use `{type: Split, pattern: {Preset: qwen35}}` in its place"
    if not isinstance(step, Metaspace):
        return None
    if removes_space and step.prepend_scheme != "always":
        message = f"{before.type} drops spaces before Metaspace sees them, so words run together"
        return message, f"remove {before.type}, or set `prepend_scheme: always`"
    splits_at_spaces_only = words_after(*first, "a,1字 b") == ["a,1字", "b"]
    if adds_prefix and not splits_at_spaces_only:
        message = f"after {before.type}, Metaspace would put a space before pieces that had none"
        return message, f"put Metaspace before {before.type}"
    return None


def _model_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    model, byte_level = file.model, file.has(Trait.RESPELLS_BYTES)
    prefix, suffix = models.affixes_of(model)
    falls_back = models.falls_back_to_bytes(model) and not byte_level
    if model.unk_token is None:
        if isinstance(model, models.BPE) and not (byte_level or falls_back):
            yield Diagnostic(
                "characters that the vocabulary lacks would vanish from the text",
                "end `pre_tokenizer` with ByteLevel, set `model.byte_fallback: true`, "
                "or set `special_tokens.unk`",
                ("model",),
            )
        elif isinstance(model, models.Unigram) and not byte_level:
            message = "Unigram fails on unseen characters without an unknown token"
            help = "set `special_tokens.unk`, also beside `byte_fallback`; or use ByteLevel"
            yield Diagnostic(message, help, ("model",))
    if falls_back and (prefix or suffix):
        message = "with `byte_fallback`, the library spells the affix into the text as bytes"
        yield Diagnostic(message, "drop the affix, or `byte_fallback`", ("model", "byte_fallback"))
    words = file.words("<0x41>") + file.words("a <0x41>") if falls_back else []
    if isinstance(model, models.BPE) and model.ignore_merges and ("<0x41>" in words or suffix):
        taken = "lose its end-of-word suffix" if suffix else "be a byte, if it reads `<0x41>`"
        message = f"with `ignore_merges`, a word that is in the vocabulary would {taken}"
        yield Diagnostic(message, "remove `ignore_merges`", ("model", "ignore_merges"))
    names_byte = any("<0x41>" in word for word in words)
    pieces = models.ids_of(model) if names_byte and isinstance(model, models.Unigram) else {}
    if "<0x41>" in pieces and not set("<0x41>") <= pieces.keys():
        message = "the text `<0x41>` would be read as that byte, for want of its own characters"
        help = "give each of `<0x>123456789ABCDEF` a piece, or drop `byte_fallback`"
        yield Diagnostic(message, help, ("model", "vocab"))
    for field, affix in (("continuing_subword_prefix", prefix), ("end_of_word_suffix", suffix)):
        if len(affix) == 1 or (byte_level and affix and not re.fullmatch("[!-~]+", affix)):
            message = f"tokens with the affix {quoted(affix)} could not be told from plain text"
            help = "use two or more ASCII symbols, such as `##` or `</w>`"
            yield Diagnostic(message, help, ("model", field))


def _unmatched_token_faults(file: TokenizerFile, steps: list[_KeyedStep]) -> Iterator[Diagnostic]:
    for step, token in tokens_written(file):
        if file.replace(pre_tokenizer=None).words(token.content) == [token.content]:
            help = "give the token `normalized: true`"
        elif step.type == "Prepend":
            help = "put the token in a `post_processor` template instead"
        else:
            help = "the normalizer must leave the token's own text as it is: spell it otherwise"
        yield Diagnostic(
            f"{step.type} writes `{token.content}` after added tokens have been matched, "
            "so it would be split as text",
            help,
            next(key for key, each in steps if each is step),
        )


def _offset_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    """Found by a trial in which each word is one token."""
    trimming = [pair for pair in _keyed_steps(file, "post_processor") if trims_offsets(pair[1])]
    if not trimming:
        return
    words = dict.fromkeys(["", *(word for text in _OFFSET_TEXTS for word in file.words(text))])
    model = models.WordLevel(vocab={word: id_ for id_, word in enumerate(words)}, unk_token="")
    trial = file.replace(model=model, added_tokens=[], truncation=None, padding=None)
    if wrong := next(wrong_spans(trial, trial.runtime(), _OFFSET_TEXTS), None):
        key, step = trimming[-1]
        help = "set `trim_offsets: false`"
        if len(trimming) == 1 and adds_trimmed_space(file) and not dict(step)["add_prefix_space"]:
            help = "set its `add_prefix_space: true`, since the pipeline adds a space"
        yield Diagnostic(f"{step.type} trims more than spaces off the offsets: {wrong}", help, key)


def _template_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    adding = [
        (k, s) for k, s in _keyed_steps(file, "post_processor") if Trait.ADDS_TOKENS in s.traits
    ]
    for key, step in adding[1:]:
        message = f"{step.type} after {adding[0][1].type}: only one step may add tokens"
        yield Diagnostic(message, "put all tokens into one template", key)


def _length_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    truncation, padding = file.truncation, file.padding
    if not truncation:
        return
    only_template = TokenizerFile(model=models.BPE(), post_processor=file.post_processor)
    added = max(only_template.runtime().num_special_tokens_to_add(pair) for pair in (False, True))
    # Each text of a pair may get half of the room, and must get more than the stride.
    if truncation.max_length < (needed := added + 2 * (truncation.stride + 1)):
        yield Diagnostic(
            f"`max_length` {truncation.max_length} leaves no room for a pair of texts beside the "
            f"{added} tokens of `post_processor` and a `stride` of {truncation.stride}",
            f"set it to {needed} or more",
            ("truncation", "max_length"),
        )
    if truncation.strategy == "OnlySecond":
        message = "with `OnlySecond`, a long text that is not in a pair cannot be encoded"
        help = 'pass `truncation="only_second"` where pairs are encoded'
        yield Diagnostic(message, help, ("truncation", "strategy"))
    if truncation.strategy == "OnlyFirst" and truncation.stride:
        message = "with `OnlyFirst`, a long second text leaves less than `stride`, and crashes"
        yield Diagnostic(message, "use `LongestFirst`, or no `stride`", ("truncation", "stride"))
    if padding:
        is_fixed = isinstance(padding.strategy, FixedPadding)
        longest = getattr(padding.strategy, "Fixed", truncation.max_length)
        padded = longest + -longest % (padding.pad_to_multiple_of or 1)
        if padded > truncation.max_length:
            field = "strategy" if is_fixed and padded == longest else "pad_to_multiple_of"
            yield Diagnostic(
                f"`padding.{field}` pads to {padded} tokens, past `truncation.max_length` "
                f"of {truncation.max_length}",
                "make the two agree",
                ("padding", field),
            )
