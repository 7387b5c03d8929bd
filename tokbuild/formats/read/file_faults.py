"""Ids and merges that the library would refuse obscurely, panic on, or change silently."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tokbuild.diagnostics import Diagnostic, Key, Location, Severity, quoted
from tokbuild.formats.read.vocab_files import Merges, Vocabulary
from tokbuild.schema import post_processors as post
from tokbuild.schema.component import Component, Trait
from tokbuild.schema.models import BPE, BYTE_TOKENS, AnyModel, Unigram, falls_back_to_bytes, ids_of
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile

Locate = Callable[[Key], Location | None]

_MAX_LISTED = 12


def model_faults(
    model: AnyModel, vocab: Vocabulary | None = None, merges: Merges | None = None
) -> list[Diagnostic]:
    """The errors in a user-supplied model, with the line of the file that it came from."""
    found = [*table_faults(model), *repeats(model, "error"), *_unk_faults(model, {})]
    return located(found, in_files(vocab, merges))


def file_faults(file: TokenizerFile) -> list[Diagnostic]:
    """What stops a tokenizer from loading, or from giving the ids that its file states."""
    added = {token.content: token.id for token in file.added_tokens}
    unk = [] if spells_any_text(file) else list(_unk_faults(file.model, added))
    return [*table_faults(file.model), *unk, *_added_faults(file), *_reference_faults(file)]


def table_faults(model: AnyModel) -> Iterator[Diagnostic]:
    """Faults of the vocabulary and the merges alone."""
    if not model.vocab:
        yield Diagnostic("the vocabulary is empty", "check the file", ("model", "vocab"))
    elif not isinstance(model, Unigram):
        yield from _id_faults(model.vocab)
    elif model.unk_id is not None and model.unk_token is None:
        message = f"`unk_id` is {model.unk_id}, but the last id is {len(model.vocab) - 1}"
        yield Diagnostic(message, "give the unknown token's id", ("model", "unk_id"))
    if isinstance(model, BPE):
        yield from _merge_faults(model)


def repeats(model: AnyModel, severity: Severity) -> Iterator[Diagnostic]:
    """Merges and Unigram pieces that are listed twice. The library takes the later one."""
    if isinstance(model, BPE):
        table, kind, entries = "merges", "merge", list(map(" ".join, model.merges))
    elif isinstance(model, Unigram):
        table, kind, entries = "vocab", "piece", [piece for piece, _ in model.vocab]
    else:
        return
    identities: list[object] = [*model.merges] if isinstance(model, BPE) else [*entries]
    last = {entry: index for index, entry in enumerate(identities)}
    for index, entry in enumerate(identities):
        if last[entry] != index:
            message = f"the {kind} `{entries[index]}` is repeated further down"
            help = "remove one of them: the library takes only the last"
            yield Diagnostic(message, help, ("model", table, index), None, severity)


def located(found: Iterable[Diagnostic], locate: Locate) -> list[Diagnostic]:
    return [replace(each, location=each.location or locate(each.key)) for each in found]


def in_files(vocab: Vocabulary | None, merges: Merges | None) -> Locate:
    """Map the key of a token or a merge to its line in the file that it was read from."""

    def locate(key: Key) -> Location | None:
        match key:
            case ("model", "vocab", token) if vocab:
                return vocab.locate(token)
            case ("model", "merges", int(index)) if merges:
                return merges.locate(index)
        return None

    return locate


def loaded_ids(file: TokenizerFile) -> dict[str, int]:
    """The id that each added token gets on loading, whatever id the file states."""
    known, next_id = ids_of(file.model), len(file.model.vocab)
    given: dict[str, int] = {}
    for token in file.added_tokens:
        if token.content in known:
            given[token.content] = known[token.content]
        elif token.content and token.content not in given:
            given[token.content], next_id = next_id, next_id + 1
    return given


def missing_bytes(file: TokenizerFile) -> list[int] | None:
    """The bytes of UTF-8 that have no token; None unless the model works on bytes."""
    is_byte_level = file.has(Trait.RESPELLS_BYTES)
    if not is_byte_level and not falls_back_to_bytes(file.model):
        return None
    known, tokens = ids_of(file.model), BYTE_CHARACTERS if is_byte_level else BYTE_TOKENS
    in_utf8 = [*range(0xC0), *range(0xC2, 0xF5)]
    return [byte for byte in in_utf8 if tokens[byte] not in known]


def spells_any_text(file: TokenizerFile) -> bool:
    """Whether every byte has a token, so that no unknown token is needed."""
    model = file.model
    if isinstance(model, Unigram):  # its byte fallback works only through the unknown token
        return file.has(Trait.RESPELLS_BYTES) and missing_bytes(file) == []
    if not isinstance(model, BPE) or model.continuing_subword_prefix or model.end_of_word_suffix:
        return False
    return missing_bytes(file) == []


def holes(ids: Iterable[int]) -> list[range]:
    """The runs of ids that are missing below the highest: [0, 3] -> [range(1, 3)]."""
    used = sorted(set(ids))
    return [range(a + 1, b) for a, b in zip([-1, *used], used, strict=False) if b > a + 1]


def some_of(tokens: list[str]) -> str:
    """The first few tokens, and how many follow."""
    rest = f" and {len(tokens) - _MAX_LISTED:,} more" if len(tokens) > _MAX_LISTED else ""
    return ", ".join(quoted(token[:60]) for token in tokens[:_MAX_LISTED]) + rest


def describe(ids: range) -> str:
    return f"id {ids[0]}" if len(ids) == 1 else f"ids {ids[0]} to {ids[-1]}"


def _id_faults(vocab: dict[str, int]) -> Iterator[Diagnostic]:
    if len(set(vocab.values())) == len(vocab) == max(vocab.values()) + 1:
        return
    owners: dict[int, str] = {}
    for token, id in vocab.items():
        if owners.setdefault(id, token) != token:
            message = f"duplicate id: `{token}` and `{owners[id]}` both have id {id}"
            help = "give each its own id: one of them would be lost on saving"
            yield Diagnostic(message, help, ("model", "vocab", token))
    for hole in holes(owners):
        message = f"a hole in the ids: no token has {describe(hole)}, before `{owners[hole.stop]}`"
        help = "number the tokens from 0 without gaps: an added token could take an id in use"
        yield Diagnostic(message, help, ("model", "vocab", owners[hole.stop]))


def _merge_faults(model: BPE) -> Iterator[Diagnostic]:
    vocab, prefix = model.vocab, model.continuing_subword_prefix or ""
    if not prefix and model.merge_ids().are_complete:
        return
    for index, (left, right) in enumerate(model.merges):
        key, merge = ("model", "merges", index), f"the merge `{left} {right}`"
        if not right.startswith(prefix):
            message = f"the right part of {merge} lacks the prefix `{prefix}`"
            yield Diagnostic(message, f"write `{left} {prefix}{right}`, or remove the merge", key)
        elif absent := [part for part in dict.fromkeys((left, right)) if part not in vocab]:
            message = f"{merge} needs `{'` and `'.join(absent)}`, which the vocabulary lacks"
            yield Diagnostic(message, "add the part, or remove the merge", key)
        elif (product := model.product(left, right)) not in vocab:
            message = f"{merge} makes `{product}`, which the vocabulary lacks"
            yield Diagnostic(message, "add the product, or remove the merge", key)


def _unk_faults(model: AnyModel, added: dict[str, int]) -> Iterator[Diagnostic]:
    if isinstance(model, Unigram):
        if model.unk_id is None:
            message = "the model has no unknown token, so an unknown character makes encoding fail"
            yield Diagnostic(message, "give one in `unk_id`", ("model", "unk_id"))
    elif (unk := model.unk_token) is not None and unk not in model.vocab:
        place = "only in `added_tokens`, not" if unk in added else "not"
        message = f"the unknown token `{unk}` is {place} in the vocabulary"
        help = "add it there: encoding would fail at the first unknown character"
        yield Diagnostic(message, help, ("model", "unk_token"))


def _added_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    given, known = loaded_ids(file), ids_of(file.model)
    for index, token in enumerate(file.added_tokens):
        if not token.content:
            yield Diagnostic("an added token is empty", "remove it", ("added_tokens", index))
        elif (id := given[token.content]) != token.id:
            message = f"the added token `{token.content}` has id {token.id}, but would load as {id}"
            why = "its id in the vocabulary" if token.content in known else "the next free id"
            yield Diagnostic(message, f"write {id}, {why}", ("added_tokens", index, "id"))


def _reference_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    """Ids in the post-processor and the padding that disagree with the vocabulary."""
    stated: list[tuple[str, int, Key]] = []
    for step, key in _processors(file.post_processor, ("post_processor",)):
        if isinstance(step, post.BertProcessing | post.RobertaProcessing):
            stated += [(*step.cls, (*key, "cls")), (*step.sep, (*key, "sep"))]
        elif isinstance(step, post.TemplateProcessing):
            yield from _template_faults(step, key)
            for name, entry in step.special_tokens.items():
                place = (*key, "special_tokens", name, "ids")
                stated += [(t, id, place) for t, id in zip(entry.tokens, entry.ids, strict=False)]
    if file.padding:
        stated.append((file.padding.pad_token, file.padding.pad_id, ("padding", "pad_id")))
    ids = file.token_ids() if stated else {}
    for token, id, key in stated:
        if ids.get(token) != id:
            truth = f"its id is {ids[token]}" if token in ids else "there is no such token"
            message = f"`{key[0]}` gives `{token}` the id {id}, but {truth}"
            yield Diagnostic(message, "make the two agree: a model would see another token", key)


def _template_faults(step: post.TemplateProcessing, key: Key) -> Iterator[Diagnostic]:
    for form, pieces in (("single", step.single), ("pair", step.pair)):
        for index, piece in enumerate(pieces):
            if isinstance(piece, post.TextPiece):
                if form == "single" and piece.Sequence.id == "B":
                    message = "the template for a single text uses the second text, `B`"
                    yield Diagnostic(message, "write `A`", (*key, form, index))
            elif (name := piece.SpecialToken.id) not in step.special_tokens:
                message = f"the template uses `{name}`, which its `special_tokens` lacks"
                yield Diagnostic(message, "list it there with its id", (*key, form, index))
    for name, entry in step.special_tokens.items():
        if len(entry.ids) != len(entry.tokens):
            message = f"the template's `{name}` has unequal numbers of ids and tokens"
            yield Diagnostic(message, "give one id for each token", (*key, "special_tokens", name))


def _processors(step: Component | None, key: Key) -> Iterator[tuple[Component, Key]]:
    if isinstance(step, post.Sequence):
        for index, part in enumerate(step.processors):
            yield from _processors(part, (*key, "processors", index))
    elif step:
        yield step, key
