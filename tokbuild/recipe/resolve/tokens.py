"""A recipe's special and added tokens: which there are, and their roles."""

from collections.abc import Iterator
from dataclasses import dataclass

from tokbuild.diagnostics import Diagnostic, Key, collecting
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.model_options import keeps_base_vocabulary
from tokbuild.recipe.sections import TokenEntry, TokenFile
from tokbuild.recipe.steps import Unigram
from tokbuild.recipe.word_files import lines_of, refuse_file_names
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import ROLES, Definition, Role


@dataclass(frozen=True)
class Declared:
    """A token that the recipe names, and where."""

    key: Key
    entry: TokenEntry
    token: AddedToken


def declare(recipe: Recipe, faults: list[Diagnostic]) -> tuple[list[Declared], dict[Role, str]]:
    """The recipe's tokens in the order written, each once, and the token of each role."""
    section = recipe.special_tokens
    written = _entries(recipe, faults)
    roles = {role: entry.content for role in ROLES if (entry := getattr(section, role))}
    if unknown := _unknown_of_model(recipe, [entry for _, entry in written]):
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


def listed_entries(recipe: Recipe) -> list[tuple[Key, TokenEntry | TokenFile]]:
    specials = [(("special_tokens", *key), e) for key, e in recipe.special_tokens.in_order()]
    return specials + [(("added_tokens", index), e) for index, e in enumerate(recipe.added_tokens)]


def _entries(recipe: Recipe, faults: list[Diagnostic]) -> list[tuple[Key, TokenEntry]]:
    """Each token with its key. Those of a file share the key that names the file."""
    lists: dict[Key, list[TokenEntry | TokenFile]] = {
        ("special_tokens", "additional"): recipe.special_tokens.additional,
        ("added_tokens",): recipe.added_tokens,
    }
    for key, tokens in lists.items():
        with collecting(faults):
            refuse_file_names([getattr(t, "content", t) for t in tokens], recipe.root, key)
    entries: list[tuple[Key, TokenEntry]] = []
    for key, entry in listed_entries(recipe):
        if isinstance(entry, TokenEntry):
            entries.append((key, entry))
            continue
        options = entry.model_dump(exclude_unset=True, exclude={"file"})
        with collecting(faults):
            lines = lines_of(entry, recipe.root, key)
            entries += [(key, TokenEntry(content=line, **options)) for line in lines]
    return entries


def matched_after_normalizing(file: TokenizerFile, declared: list[Declared]) -> list[AddedToken]:
    """The added tokens, with `normalized` on for those that the normalizer itself writes."""
    explicit = {item.token.content for item in declared if item.entry.spells_out("normalized")}
    written = {token.content for _, token in tokens_written(file)} - explicit
    normalizer = file.replace(pre_tokenizer=None)
    intact = {text for text in written if normalizer.words(text) == [text]}
    return [t.replace(normalized=True) if t.content in intact else t for t in file.added_tokens]


def tokens_written(file: TokenizerFile) -> Iterator[tuple[Component, AddedToken]]:
    """Each normalizer that writes the text of an added token that is matched before it runs."""
    for step in steps_of(file.normalizer):
        text = getattr(step, "content", "") or getattr(step, "prepend", "")
        for token in file.added_tokens if len(text) > 1 else ():
            if len(token.content) > 1 and token.content in text and not token.normalized:
                yield step, token


def _unknown_of_model(recipe: Recipe, entries: list[TokenEntry]) -> str | None:
    """The unknown token as a model that was pasted from a file names it."""
    model = recipe.model
    if not isinstance(model, Unigram):
        return model.unk_token if model and model.spells_out("unk_token") else None
    if model.unk_id is None or isinstance(model.vocab, str) or recipe.special_tokens.unk:
        return None
    if model.vocab is not None:
        return next((piece for piece, _ in model.vocab[model.unk_id :]), None)
    texts = dict.fromkeys(entry.content for entry in entries)
    by_id = dict(enumerate(texts)) | {e.id: e.content for e in entries if e.id is not None}
    return by_id.get(model.unk_id)


def merged_with_base(
    recipe: Recipe, base: Definition, declared: list[Declared], roles: dict[Role, str]
) -> tuple[list[AddedToken], dict[Role, str]]:
    """The base's added tokens and roles, overridden by the recipe's."""
    is_new_vocab = not keeps_base_vocabulary(recipe)
    tokens = {token.content: token for token in base.file.added_tokens}
    if is_new_vocab and recipe.special_tokens.in_order():
        # A new vocabulary need not keep the old ids, so the recipe's tokens go first.
        kept = [t for t in tokens.values() if not t.special or _is_in_use(t, recipe, base, roles)]
        tokens = {item.token.content: item.token for item in declared if item.token.special}
        tokens |= {token.content: token for token in kept}
    roles = {role: text for role, text in base.wrapper.roles.items() if text in tokens} | roles
    if is_new_vocab and "unk" not in roles and (unknown := base.file.model.unk_token):
        roles["unk"] = unknown
        tokens[unknown] = AddedToken(id=0, content=unknown, special=True)
    for item in declared:
        token, old = item.token, tokens.get(item.token.content)
        if old and item.entry.model_fields_set == {"content"}:
            token = old.replace(special=old.special or token.special)
        tokens[token.content] = token
    return list(tokens.values()), roles


def _is_in_use(token: AddedToken, recipe: Recipe, base: Definition, roles: dict[Role, str]) -> bool:
    """Whether a base's special token still has a role, or appears in an inherited template."""
    if its_roles := {role for role, text in base.wrapper.roles.items() if text == token.content}:
        unused = set() if base.file.model.unk_token else {"unk"}  # as in GPT-2
        return bool(its_roles - unused - roles.keys())
    if token.content in base.wrapper.named_tokens.values():
        return True
    processor = None if recipe.spells_out("post_processor") else base.file.post_processor
    chat = "" if recipe.wrapper.has_chat_template else str(base.wrapper.chat_template or "")
    return token.content in chat or token.content in dict(tokens_added_by(processor))
