"""Special and added tokens that the library would lose, misread or confuse with other text."""

import re
from collections.abc import Iterator

from tokbuild.diagnostics import Diagnostic
from tokbuild.recipe.resolve.decoder import decoded_form
from tokbuild.recipe.resolve.tokens import Declared
from tokbuild.schema import models
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.spelling import Spelling, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile


def token_faults(file: TokenizerFile, declared: list[Declared]) -> Iterator[Diagnostic]:
    spelling, seen = Spelling.of(file), dict[str, str]()
    for item in declared:
        token = item.token
        form = decoded_form(file, token)
        earlier = seen.setdefault(form, token.content)
        if earlier != token.content:
            message = f"`{token.content}` and `{earlier}` are the same once normalized"
            yield Diagnostic(message, "keep one of them", item.key)
        elif fault := _spelling_fault(file, spelling, token, form) or _matching_fault(token, form):
            yield Diagnostic(f"the token `{token.content}` {fault[0]}", fault[1], item.key)


def _matching_fault(token: AddedToken, form: str) -> tuple[str, str] | None:
    """Faults in how the token is matched in text; `form` is its normalized content."""
    if not form:
        return "is empty" + " once normalized" * bool(token.content), "remove it"
    if token.special and form != token.content:
        return f"is changed by the normalizer, to `{form}`", "set `normalized: false`"
    if (
        token.special
        and re.fullmatch(r"\s*(?:[^\W_]+(?: [^\W_]+)*\s*)?", form)
        and not token.single_word
    ):
        return (
            "also occurs inside ordinary text, which would then be dropped on decoding",
            f"write it as `<{form.strip() or 'name'}>`",
        )
    if (token.lstrip or token.rstrip) and form != form.strip():
        return "has white space at an edge and also strips it", "drop `lstrip` and `rstrip`"
    return None


def _spelling_fault(
    file: TokenizerFile, spelling: Spelling, token: AddedToken, form: str
) -> tuple[str, str] | None:
    """Collisions with the model's own tokens: bytes, the space marker and affixes."""
    text = token.content
    if spelling.byte_fallback and re.fullmatch("<0x..>", text):
        return "is the name of a byte", "remove it: `byte_fallback` adds the byte tokens itself"
    if text == spelling.marker:
        return "is the marker for a space", "remove it, or choose another marker"
    has_prefix = spelling.prefix and form.startswith(spelling.prefix)
    if has_prefix or (spelling.suffix and spelling.suffix in form):
        return "holds the model's affix", "choose another spelling, or another affix"
    if len(text) == 1 and (spelling.prefix or spelling.suffix) and token.single_word:
        return "is also a letter of other words", "drop `single_word`"
    # Prepend turns `<x>` into `▁<x>`. Models other than BPE also emit its id for a bare `<x>`.
    if form != text and text in form and not isinstance(file.model, models.BPE):
        return f"would always decode as `{form}`", "set `normalized: false`"
    if not spelling.byte_level:
        return None
    as_bytes = unspell_bytes(text)
    is_misread = as_bytes != text.encode()
    is_also_text = as_bytes.decode(errors="ignore").encode() == as_bytes
    # Only BPE can be kept from ever making a token that is in its vocabulary.
    can_be_made = len(text) == 1 or is_also_text or not isinstance(file.model, models.BPE)
    can_be_made |= is_misread and _is_merged(file.model, text)
    if (is_misread and can_be_made) or (token.special and len(as_bytes) == 1):
        shown = Spelling(byte_level=True).readable(text)
        return f"is also how ByteLevel spells `{shown}`", "choose another spelling"
    return None


def _is_merged(model: models.AnyModel, token: str) -> bool:
    if not isinstance(model, models.BPE) or token not in model.vocab:
        return False
    return any(model.product(*pair) == token for pair in model.merges)
