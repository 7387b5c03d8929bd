"""A recipe's special and added tokens: which there are, their roles, and which cannot work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tokbuild.diagnostics import Diagnostic, Key
from tokbuild.recipe.decoding import decoded_form
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.sections import TokenEntry
from tokbuild.schema import models
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.spelling import Spelling, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import ROLES, Role


@dataclass(frozen=True)
class Declared:
    """A token that the recipe names, and where."""

    key: Key
    entry: TokenEntry
    token: AddedToken


def declare(recipe: Recipe, faults: list[Diagnostic]) -> tuple[list[Declared], dict[Role, str]]:
    """The recipe's tokens in the order written, each once, and the token of each role."""
    section = recipe.special_tokens
    written = [(("special_tokens", *key), entry) for key, entry in section.in_order()]
    written += [(("added_tokens", index), entry) for index, entry in enumerate(recipe.added_tokens)]
    roles = {role: entry.content for role in ROLES if (entry := getattr(section, role))}
    if unknown := getattr(recipe.model, "unk_token", None) if _names_unk(recipe) else None:
        if roles.setdefault("unk", unknown) != unknown:
            message = (
                f"`model.unk_token` is `{unknown}`, but `special_tokens.unk` is `{roles['unk']}`"
            )
            faults.append(Diagnostic(message, "keep only the latter", ("model", "unk_token")))
        elif all(entry.content != unknown for _, entry in written):
            written.append((("model", "unk_token"), TokenEntry(content=unknown)))

    declared: dict[str, Declared] = {}
    listed: set[str] = set()
    for key, entry in written:
        text, has_role = entry.content, key[1] in ROLES
        is_special = key[0] != "added_tokens" or text in roles.values()
        if entry.special is False and is_special:
            message = f"`{text}` is a special token, and cannot have `special: false`"
            faults.append(Diagnostic(message, "list it under `added_tokens` only", key))
        if not has_role and text in listed:
            faults.append(Diagnostic(f"`{text}` is listed twice", "keep one of them", key))
        listed.update([] if has_role else [text])
        options = entry.model_dump(exclude={"id", "special"})
        token = AddedToken(**options, id=0, special=is_special or bool(entry.special))
        first = declared.setdefault(text, Declared(key, entry, token))
        if first.entry.model_fields_set == {"content"}:
            declared[text] = Declared(first.key, entry, token.replace(special=first.token.special))
        elif first.token != token and entry.model_fields_set != {"content"}:
            message = f"`{text}` is given twice, with different options"
            faults.append(Diagnostic(message, "give its options once", key))
    return list(declared.values()), roles


def _names_unk(recipe: Recipe) -> bool:
    return recipe.model is not None and recipe.model.spells_out("unk_token")


def token_faults(file: TokenizerFile, declared: list[Declared]) -> Iterator[Diagnostic]:
    spelling, seen = Spelling.of(file), dict[str, str]()
    for item in declared:
        token = item.token
        form = decoded_form(file, token)
        twin = seen.setdefault(form, token.content)
        if twin != token.content:
            message = f"`{token.content}` and `{twin}` are the same once normalized"
            yield Diagnostic(message, "keep one of them", item.key)
        elif fault := _matching_fault(token, form) or _spelling_fault(file, spelling, token, form):
            yield Diagnostic(f"the token `{token.content}` {fault[0]}", fault[1], item.key)


def _matching_fault(token: AddedToken, form: str) -> tuple[str, str] | None:
    """Faults in how the token is found in text."""
    if not form:
        return "is empty" + " once normalized" * bool(token.content), "remove it"
    if token.special and form != token.content:
        return f"is changed by the normalizer, to `{form}`", "set `normalized: false`"
    if token.special and re.fullmatch(r"[^\W_]+|\s+", form) and not token.single_word:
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
    """Faults in how the token is told from the model's own."""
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
    if not spelling.byte_level:
        return None
    meant = unspell_bytes(text)
    is_misread = meant != text.encode()
    is_also_text = meant.decode(errors="ignore").encode() == meant
    # Only BPE can be kept from ever making a token that is in its vocabulary.
    can_be_made = len(text) == 1 or is_also_text or not isinstance(file.model, models.BPE)
    if (is_misread and can_be_made) or (token.special and len(meant) == 1):
        shown = Spelling(byte_level=True).readable(text)
        return f"is also how ByteLevel spells `{shown}`", "choose another spelling"
    return None
