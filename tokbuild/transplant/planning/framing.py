"""Whether a new tokenizer frames a text the way the model was trained to see it."""

from typing import NamedTuple

from tokenizers import Tokenizer, models

from tokbuild.diagnostics import Diagnostic, Severity, quoted
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.meanings import Meanings
from tokbuild.transplant.planning.model_config import Settings
from tokbuild.transplant.planning.renumbering import missing_token
from tokbuild.transplant.planning.token_matching import Matching

_A, _B = -1, -2  # stand for the two texts among token ids


class Slot(NamedTuple):
    token: int
    segment: int


def frame_of(tokenizer: Meanings, pair: bool = False) -> list[Slot]:
    """The template, however the post-processor spells it, found by running that on a stand-in."""
    ids = {"A": 2**32 + _A, "B": 2**32 + _B}
    stand_in = Tokenizer(models.WordLevel(ids, "A"))
    if processor := tokenizer.post_processor:
        stand_in.post_processor = processor
    encoding = stand_in.encode("A", "B" if pair else None)
    tokens = [index - 2**32 if index in ids.values() else index for index in encoding.ids]
    return list(map(Slot, tokens, encoding.type_ids))


def ends_of(frame: list[Slot]) -> tuple[list[int], list[int]]:
    """The ids before and after a single text."""
    tokens = [slot.token for slot in frame]
    at = tokens.index(_A) if _A in tokens else len(tokens)
    return tokens[:at], tokens[at + 1 :]


def template_faults(matching: Matching, settings: Settings) -> list[Diagnostic]:
    """An error for a token that the model expects and would not get; a warning for an extra."""
    old, new = frame_of(matching.old), frame_of(matching.new)
    old_pair, new_pair = frame_of(matching.old, pair=True), frame_of(matching.new, pair=True)
    lost = [slot.token for slot in old if slot.token >= 0 and slot.token not in matching.forward]
    if lost:
        return [missing_token("the model's template", i, matching) for i in dict.fromkeys(lost)]

    def as_old(tokens: list[int]) -> list[list[int]]:
        return [matching.sources[token] if token >= 0 else [token] for token in tokens]

    def spelled(frame: list[Slot]) -> str:
        heirs = [Slot(matching.forward.get(token, token), segment) for token, segment in frame]
        return _spell(heirs, matching.new)

    has_pairs = bool(ends_of(old)[1])  # a decoder's template for pairs was never trained on
    wanted = f"single: {spelled(old)}" + (f", pair: {spelled(old_pair)}" if has_pairs else "")
    way_out = f"set `post_processor: {{type: TemplateProcessing, {wanted}}}` in the recipe"

    def differs(theirs: list[Slot], ours: list[Slot], is_error: bool) -> list[Diagnostic]:
        message = (
            f"the model was trained on {_spell(theirs, matching.old)}, "
            f"but the new tokenizer gives {_spell(ours, matching.new)}"
        )
        severity: Severity = "error" if is_error else "warning"
        return [Diagnostic(message, way_out, ("post_processor",), severity=severity)]

    sides = [
        ([[token] for token in theirs], as_old(ours))
        for theirs, ours in zip(ends_of(old), ends_of(new), strict=True)
    ]
    if any(ours != theirs and (theirs or not all(ours)) for theirs, ours in sides):
        return differs(old, new, is_error=True)
    # GPT-2 adds nothing, yet was trained with its begin token before every document.
    begins = len(old) == 1 and sides[0][1] == [matching.old_roles.get("bos", [])[:1]]
    if any(ours != theirs for theirs, ours in sides[begins:]):
        return differs(old, new, is_error=False)
    same_tokens = as_old([slot.token for slot in new_pair]) == [[s.token] for s in old_pair]
    same_segments = [slot.segment for slot in new_pair] == [slot.segment for slot in old_pair]
    if has_pairs and not (same_tokens and (same_segments or not settings.has_segments)):
        return differs(old_pair, new_pair, is_error=not settings.is_encoder_decoder)
    return []


def chat_faults(old: Definition, new: Definition, matching: Matching) -> list[Diagnostic]:
    """A warning if a chat model would lose its template, or the tokens that mark its turns."""
    if not (template := old.wrapper.chat_template):
        return []
    used = sorted(i for i in matching.old.special if matching.old.tokens[i] in str(template))
    lost = ", ".join(matching.old.show(index) for index in used if index not in matching.forward)
    if new.wrapper.chat_template and not lost:
        return []
    message = "the model has a chat template, and the new tokenizer lacks "
    message += f"its tokens {lost}" if lost else "one"
    way_out = "to go on chatting, set `wrapper.chat_template_file` in the recipe"
    way_out += ", and list those tokens in `special_tokens.additional`" if lost else ""
    return [Diagnostic(message, way_out, ("wrapper", "chat_template_file"), severity="warning")]


def _spell(frame: list[Slot], tokenizer: Meanings) -> str:
    """A template as a recipe writes it: "[CLS] $A [SEP] $B:1 [SEP]:1"."""
    names = {_A: "$A", _B: "$B"}
    words = (
        (names.get(token) or tokenizer.tokens.get(token, f"<id {token}>"))
        + (f":{segment}" if segment else "")
        for token, segment in frame
    )
    return quoted(" ".join(words))
