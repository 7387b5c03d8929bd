"""A vocabulary as SentencePiece and GGUF list it: each piece with its type and its score."""

import re
from collections.abc import Iterator
from enum import IntEnum

from tokbuild.formats.export.obstacles import Limit, Obstacle, merge_obstacles
from tokbuild.formats.export.registry import SCORE_STEP
from tokbuild.schema.component import RegexPattern, Trait, steps_of
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, by_id, falls_back_to_bytes, ids_of
from tokbuild.schema.placeholders import is_placeholder
from tokbuild.schema.pre_tokenizers import Split
from tokbuild.schema.tokenizer_file import TokenizerFile


class PieceType(IntEnum):
    """SentencePiece's numbers, which GGUF took over."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


def piece_types(file: TokenizerFile) -> dict[str, PieceType]:
    """Every token, in the order of the ids."""
    types = {
        token: PieceType.UNUSED if is_placeholder(token) else PieceType.NORMAL
        for token in by_id(file.token_ids())
    }
    for token in file.added_tokens:
        types[token.content] = PieceType.CONTROL if token.special else PieceType.USER_DEFINED
    if not file.has(Trait.RESPELLS_BYTES):
        types |= dict.fromkeys(BYTE_TOKENS * falls_back_to_bytes(file.model), PieceType.BYTE)
        types |= dict.fromkeys(isolated_pieces(file), PieceType.USER_DEFINED)
        types |= dict.fromkeys(types.keys() & {file.model.unk_token}, PieceType.UNKNOWN)
    return types


def piece_scores(file: TokenizerFile) -> list[float]:
    """By id. A BPE joins the pair with the best score first, so an earlier merge scores higher."""
    scores = [0.0] * len(file.token_ids())
    if isinstance(file.model, Unigram):
        scores[: len(file.model.vocab)] = (score for _, score in file.model.vocab)
    elif isinstance(file.model, BPE):
        for rank, id_ in enumerate(dict.fromkeys(file.model.merge_ids().products), start=1):
            scores[id_] = float(-rank)
    return scores


def isolated_pieces(file: TokenizerFile) -> list[str]:
    """The tokens that a last `Split` lists: SentencePiece's user-defined pieces, as imported."""
    match steps_of(file.pre_tokenizer)[-1:]:
        case [Split(pattern=RegexPattern(Regex=regex), behavior="Isolated", invert=False)]:
            options = re.findall(r"(?s)(?:\\.|[^|\\])+", regex)
            listed = [re.sub(r"(?s)\\(.)", r"\1", option) for option in options]
            is_literal = "|".join(map(re.escape, listed)) == regex
            if is_literal and file.token_ids().keys() >= set(listed):
                return listed
    return []


def vocabulary_obstacles(file: TokenizerFile) -> Iterator[Obstacle | Limit]:
    model = file.model
    if model.vocab and falls_back_to_bytes(model) and set(BYTE_TOKENS) - file.token_ids().keys():
        yield Obstacle("its byte fallback needs all 256 byte tokens", key=("model",))
    if len(ids_of(model)) < len(model.vocab):
        yield Obstacle("it holds each piece once, and this lists one twice", key=("model",))
    if isinstance(model, BPE):
        takes_byte_names = model.ignore_merges and model.byte_fallback
        if takes_byte_names and "<0x41>" in file.words("<0x41> \n<0x41> .<0x41> "):
            reason = 'it spells out the text "<0x41>", which this takes for the byte of that name'
            yield Obstacle(reason, "set the model's `ignore_merges: false`", ("model",))
        yield from merge_obstacles(file, False, joins_any_pair=True, apart=isolated_pieces(file))
    elif isinstance(model, Unigram) and any(score % SCORE_STEP for _, score in model.vocab):
        yield Limit("a word with two equally likely cuts, unless trained with `portable: true`")
