"""Whether a new tokenizer adds the special tokens that the model was trained with."""

from typing import NamedTuple

from tokenizers import Tokenizer, models

from tokbuild.diagnostics import Diagnostic, Severity, quoted
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.id_remapping import missing_token
from tokbuild.transplant.planning.model_config import ModelConfig
from tokbuild.transplant.planning.token_matching import TokenMapping
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex

_A, _B = -1, -2  # stand for the two texts among token ids


class TemplatePiece(NamedTuple):
    token: int
    type_id: int


def template_of(tokenizer: VocabularyIndex, pair: bool = False) -> list[TemplatePiece]:
    """The template, found by running any kind of post-processor on two placeholder tokens."""
    ids = {"A": 2**32 + _A, "B": 2**32 + _B}
    dummy = Tokenizer(models.WordLevel(ids, "A"))
    if processor := tokenizer.post_processor:
        dummy.post_processor = processor
    encoding = dummy.encode("A", "B" if pair else None)
    tokens = [index - 2**32 if index in ids.values() else index for index in encoding.ids]
    return list(map(TemplatePiece, tokens, encoding.type_ids))


def prefix_and_suffix(template: list[TemplatePiece]) -> tuple[list[int], list[int]]:
    """The ids before and after a single text."""
    tokens = [piece.token for piece in template]
    at = tokens.index(_A) if _A in tokens else len(tokens)
    return tokens[:at], tokens[at + 1 :]


def template_faults(mapping: TokenMapping, settings: ModelConfig) -> list[Diagnostic]:
    """An error for a token that the model expects and would not get; a warning for an extra."""
    old, new = template_of(mapping.old), template_of(mapping.new)
    old_pair, new_pair = template_of(mapping.old, pair=True), template_of(mapping.new, pair=True)
    lost = [
        piece.token for piece in old if piece.token >= 0 and piece.token not in mapping.old_to_new
    ]
    if lost:
        return [missing_token("the model's template", i, mapping) for i in dict.fromkeys(lost)]

    def as_old(tokens: list[int]) -> list[list[int]]:
        return [mapping.sources[token] if token >= 0 else [token] for token in tokens]

    def in_new_tokens(template: list[TemplatePiece]) -> str:
        remapped = [
            TemplatePiece(mapping.old_to_new.get(token, token), type_id)
            for token, type_id in template
        ]
        return _notation(remapped, mapping.new)

    # A decoder's template for pairs was never trained on.
    has_pairs = bool(prefix_and_suffix(old)[1])
    wanted = f"single: {in_new_tokens(old)}" + (
        f", pair: {in_new_tokens(old_pair)}" if has_pairs else ""
    )
    way_out = f"set `post_processor: {{type: TemplateProcessing, {wanted}}}` in the recipe"

    def differs(
        theirs: list[TemplatePiece], ours: list[TemplatePiece], is_error: bool
    ) -> list[Diagnostic]:
        message = (
            f"the model was trained on {_notation(theirs, mapping.old)}, "
            f"but the new tokenizer gives {_notation(ours, mapping.new)}"
        )
        severity: Severity = "error" if is_error else "warning"
        return [Diagnostic(message, way_out, ("post_processor",), severity=severity)]

    sides = [
        ([[token] for token in theirs], as_old(ours))
        for theirs, ours in zip(prefix_and_suffix(old), prefix_and_suffix(new), strict=True)
    ]
    if any(ours != theirs and (theirs or not all(ours)) for theirs, ours in sides):
        return differs(old, new, is_error=True)
    # GPT-2 adds nothing, yet was trained with its begin token before every document.
    begins = len(old) == 1 and sides[0][1] == [mapping.old_roles.get("bos", [])[:1]]
    if any(ours != theirs for theirs, ours in sides[begins:]):
        return differs(old, new, is_error=False)
    same_tokens = as_old([piece.token for piece in new_pair]) == [[s.token] for s in old_pair]
    same_type_ids = [piece.type_id for piece in new_pair] == [piece.type_id for piece in old_pair]
    if has_pairs and not (same_tokens and (same_type_ids or not settings.has_token_types)):
        return differs(old_pair, new_pair, is_error=not settings.is_encoder_decoder)
    return []


def chat_faults(old: Definition, new: Definition, mapping: TokenMapping) -> list[Diagnostic]:
    """A warning if a chat model would lose its template, or the tokens that mark its turns."""
    if not (template := old.wrapper.chat_template):
        return []
    used = sorted(i for i in mapping.old.special if mapping.old.tokens[i] in str(template))
    lost = ", ".join(mapping.old.show(index) for index in used if index not in mapping.old_to_new)
    if new.wrapper.chat_template and not lost:
        return []
    message = "the model has a chat template, and the new tokenizer lacks "
    message += f"its tokens {lost}" if lost else "one"
    way_out = "to go on chatting, set `wrapper.chat_template_file` in the recipe"
    way_out += ", and list those tokens in `special_tokens.additional`" if lost else ""
    return [Diagnostic(message, way_out, ("wrapper", "chat_template_file"), severity="warning")]


def _notation(template: list[TemplatePiece], tokenizer: VocabularyIndex) -> str:
    """A template as a recipe writes it: "[CLS] $A [SEP] $B:1 [SEP]:1"."""
    names = {_A: "$A", _B: "$B"}
    words = (
        (names.get(token) or tokenizer.tokens.get(token, f"<id {token}>"))
        + (f":{type_id}" if type_id else "")
        for token, type_id in template
    )
    return quoted(" ".join(words))
