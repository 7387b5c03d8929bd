"""The tokens that a recipe rules out: by length, `whole_characters` and `exclude`."""

from collections.abc import Callable

from tokenizers import Regex, decoders

from tokbuild.diagnostics import library_errors
from tokbuild.recipe.training import MAX_TOKEN_LENGTH, Extend, Trainer
from tokbuild.schema.spelling import Spelling

Allows = Callable[[str], bool]  # whether a token may be learned; it is given without its affixes


def token_rules(options: Trainer | Extend, spelling: Spelling) -> Allows:
    max_length = getattr(options, "max_token_length", None) or MAX_TOKEN_LENGTH
    key = ("trainer" if isinstance(options, Trainer) else "extend", "exclude")
    # A decoder is the library's quickest way to run a regex. U+FFFE is a noncharacter.
    searches = [decoders.Replace(Regex(pattern), "\ufffe") for pattern in options.exclude]
    if not (searches or options.whole_characters):
        return lambda token: len(token) <= max_length

    def allows(token: str) -> bool:
        data = spelling.to_bytes(token)
        if len(token) > max_length or (options.whole_characters and mixes_characters(data)):
            return False
        if not searches:
            return True
        text = data.decode(errors="replace")
        with library_errors("a pattern fails on a token", "make it backtrack less", key):
            return all(search.decode([text]) == text for search in searches)

    return allows


def mixes_characters(data: bytes) -> bool:
    r"""Whether bytes are neither whole characters nor the start of one, as b" \xce" is."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return error.start > 0 or error.reason != "unexpected end of data"
    return False
