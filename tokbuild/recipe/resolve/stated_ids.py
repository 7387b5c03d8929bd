"""Tokens with a stated `id` beside a base: they take a reserved slot, or lie past its last id."""

from dataclasses import replace
from itertools import count

from tokbuild.diagnostics import Diagnostic, TokbuildError, counted, refuse
from tokbuild.recipe.resolve.numbering import with_tokens
from tokbuild.recipe.resolve.tokens import Declared
from tokbuild.schema.models import BPE, AnyModel, Unigram, ids_of
from tokbuild.schema.placeholders import MAX_PLACEHOLDERS, placeholder
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.reserved import is_reserved
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition


def with_slots_renamed(base: Definition, declared: list[Declared]) -> Definition:
    """The base, with each reserved slot whose id a new token states named after that token."""
    if not (stated := _by_stated_id(declared)):
        return base
    ids, names, faults = base.file.token_ids(), dict[str, str](), list[Diagnostic]()
    for old, old_id in ids.items():
        if not (item := stated.get(old_id)) or item.token.content in ids:
            continue
        if _is_free(old, base):
            names[old] = item.token.content
            continue
        slots = filter(is_reserved, ids)
        free = next((ids[s] for s in slots if ids[s] not in stated and _is_free(s, base)), None)
        choice = "" if free is None else f"state a reserved id, such as {free}, or "
        faults.append(
            Diagnostic(
                f"id {old_id} belongs to `{old}`, which is not a reserved slot of the base",
                f"{choice}remove `id`, which adds the token at the end",
                (*item.key, "id"),
            )
        )
    refuse(faults)
    file = base.file
    added = [t.replace(content=names.get(t.content, t.content)) for t in file.added_tokens]
    return replace(base, file=file.replace(added_tokens=added, model=_renamed(file.model, names)))


def with_gaps_filled(
    file: TokenizerFile, base: TokenizerFile, declared: list[Declared]
) -> tuple[TokenizerFile, list[Diagnostic]]:
    """Put new tokens in the order of their stated ids, with a placeholder at each id left over."""
    old = ids_of(file.model).keys() | {token.content for token in base.added_tokens}
    stated = {
        id_: item
        for id_, item in _by_stated_id(declared).items()
        if id_ >= len(old) and item.token.content not in old
    }
    if not stated:
        return file, []
    last = max(stated)
    key = (*stated[last].key, "id")
    if last - len(old) > MAX_PLACEHOLDERS:
        message = (
            f"id {last} lies more than {MAX_PLACEHOLDERS:,} past the base's last id, {len(old) - 1}"
        )
        raise TokbuildError.of(message, "check the id, or remove it", key)
    placed = {id_: item.token.content for id_, item in stated.items()}
    numbered = old | set(placed.values())
    unnumbered = [token.content for token in file.added_tokens if token.content not in numbered]
    free = (id_ for id_ in count(len(old)) if id_ not in stated)
    placed |= zip(free, unnumbered, strict=False)
    order = {name: id_ for id_, name in placed.items()}
    tokens = sorted(file.added_tokens, key=lambda token: order.get(token.content, -1))
    if not (gaps := [id_ for id_ in range(len(old), last) if id_ not in placed]):
        return file.replace(added_tokens=tokens), []
    # The library numbers added tokens without gaps, so the model itself must hold all of these.
    in_model = ids_of(file.model)
    outside = [token.content for token in base.added_tokens if token.content not in in_model]
    outside += [placed.get(id_) or placeholder(id_, old) for id_ in range(len(old), last + 1)]
    message = f"{counted(len(gaps), 'unused id')} below {last}, filled with placeholders"
    filled = file.replace(added_tokens=tokens, model=with_tokens(file.model, [], outside))
    return filled, [Diagnostic(message, None, key, severity="note")]


def _by_stated_id(declared: list[Declared]) -> dict[int, Declared]:
    stated: dict[int, Declared] = {}
    for item in declared:
        if item.entry.id is not None and stated.setdefault(item.entry.id, item) is not item:
            other = stated[item.entry.id].token.content
            message = f"`{item.token.content}` and `{other}` both state id {item.entry.id}"
            raise TokbuildError.of(message, "give each its own id", (*item.key, "id"))
    return stated


def _is_free(token: str, base: Definition) -> bool:
    """Whether a token is reserved by its name, and nothing in the base uses it after all."""
    file, model = base.file, base.file.model
    used = {
        *base.template_variables().values(),
        *dict(tokens_added_by(file.post_processor)),
        model.unk_token,
    }
    used |= {file.padding.pad_token} if file.padding else set()
    if not is_reserved(token) or token in used or token in str(base.wrapper.chat_template):
        return False
    return not (isinstance(model, BPE) and model.vocab.get(token) in model.merge_ids().products)


def _renamed(model: AnyModel, names: dict[str, str]) -> AnyModel:
    if isinstance(model, Unigram):
        return model.replace(vocab=[(names.get(piece, piece), s) for piece, s in model.vocab])
    return model.replace(vocab={names.get(token, token): id_ for token, id_ in model.vocab.items()})
