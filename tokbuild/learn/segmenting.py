"""What an existing model makes of the corpus's words, and of its own tokens."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import offsets_of
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import library_errors
from tokbuild.learn.bpe.encoding import BatchEncoder, code_points
from tokbuild.learn.layout import Sequences
from tokbuild.schema.models import (
    BPE,
    BYTE_TOKENS,
    AnyModel,
    Unigram,
    WordPiece,
    by_id,
    falls_back_to_bytes,
    ids_of,
)
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_BATCH = 20_000
_LONG_WORD = 100  # characters; the library's WordPiece is slow on longer ones
_FILTER_SIZE = 2_000_003


def segment(model: AnyModel, words: WordCounts, threads: int = 1) -> Sequences:
    """Each word as ids. What the model has no token for may be -1."""
    if isinstance(model, WordPiece) and model.max_input_chars_per_word > _LONG_WORD:
        return _from_rows(list(map(_longest_first(model), words.spelled())), words.counts)
    if not isinstance(model, BPE):
        return segment_texts(model, words.spelled(), words.counts)
    sequences = Sequences.of(words, threads)
    encoded = BatchEncoder(model, threads).encode_words(sequences, words.byte_level).tokens
    if not model.ignore_merges:
        return encoded
    whole = _look_up(model.vocab, words, sequences)
    lengths, is_whole = np.diff(encoded.offsets), whole >= 0
    is_kept = np.repeat(~is_whole, lengths)
    is_kept[encoded.offsets[:-1]] = True
    encoded.symbols[encoded.offsets[:-1][is_whole]] = whole[is_whole]
    offsets = np.concatenate(([0], np.cumsum(np.where(is_whole, 1, lengths))))
    return Sequences(encoded.symbols[is_kept], offsets, encoded.counts)


def segment_texts(model: AnyModel, texts: list[str], counts: NDArray[np.int64]) -> Sequences:
    runtime, rows = TokenizerFile(model=model).plain_runtime(), list[list[int]]()
    with library_errors("the base cannot encode the corpus", key=("base",)):
        for start in range(0, len(texts), _BATCH):
            rows += [each.ids for each in runtime.encode_batch_fast(texts[start : start + _BATCH])]
    return _from_rows(rows, counts)


def tokens_of(model: AnyModel) -> list[str]:
    """The model's tokens in the order of their ids."""
    if isinstance(model, Unigram):
        return [piece for piece, _ in model.vocab]
    return list(by_id(model.vocab))


def not_text(file: TokenizerFile) -> set[str]:
    """Tokens that the model never makes of their own characters: added, unknown and bytes."""
    named = {token.content for token in file.added_tokens} | {file.model.unk_token or ""}
    return named | {"", *(BYTE_TOKENS if falls_back_to_bytes(file.model) else ())}


def unmerged(file: TokenizerFile, model: BPE) -> list[str]:
    """The tokens that the merges do not make of their own characters."""
    skipped = not_text(file)
    tokens = [token for token in tokens_of(model) if token not in skipped]
    lengths = np.diff(BatchEncoder(model).encode_tokens(tokens).tokens.offsets)
    return [tokens[index] for index in np.flatnonzero(lengths > 1)]


def whole_words(file: TokenizerFile, tokens: list[str]) -> list[str]:
    """Those tokens that the pipeline can hand to the model as one word."""
    spelling, split = Spelling.of(file), file.splitter()
    texts = (
        spelling.readable(token) if spelling.byte_level or token not in BYTE_TOKENS else token
        for token in tokens
    )
    return [token for token, text in zip(tokens, texts, strict=True) if token in split(text)]


def unreachable(file: TokenizerFile) -> list[str]:
    """The tokens that no text is ever encoded to, found by encoding each one's own text."""
    model = file.model
    if isinstance(model, BPE):
        lost = unmerged(file, model)
        taken_whole = set(whole_words(file, lost) if model.ignore_merges else ())
        return [token for token in lost if token not in taken_whole]
    if not isinstance(model, Unigram):
        return []  # the longest match always takes a whole token
    skipped = not_text(file)
    pieces = [piece for piece in ids_of(model) if piece not in skipped and len(piece) > 1]
    encoded = segment_texts(model, pieces, np.ones(len(pieces), np.int64))
    return [pieces[index] for index in np.flatnonzero(np.diff(encoded.offsets) > 1)]


def _from_rows(rows: list[list[int]], counts: NDArray[np.int64]) -> Sequences:
    offsets = offsets_of(list(map(len, rows)))
    return Sequences(np.fromiter(chain.from_iterable(rows), np.int32), offsets, counts)


def _longest_first(model: WordPiece) -> Callable[[str], list[int]]:
    """WordPiece's encoding, in time that grows with a word's length and not with its cube."""
    vocab, unknown = model.vocab, [model.vocab.get(model.unk_token or "", -1)]
    prefixes = {token[:end] for token in vocab for end in range(1, len(token) + 1)}

    def encode(word: str) -> list[int]:
        if len(word) > model.max_input_chars_per_word:
            return unknown
        ids, start = list[int](), 0
        while start < len(word):
            piece, longest = model.continuing_subword_prefix if ids else "", None
            for at in range(start, len(word)):
                if (piece := piece + word[at]) not in prefixes:
                    break
                if piece in vocab:
                    longest, start = piece, at + 1
            if longest is None:
                return unknown
            ids.append(vocab[longest])
        return ids

    return encode


def _look_up(vocab: dict[str, int], words: WordCounts, symbols: Sequences) -> NDArray[np.int32]:
    """The id of each word, or -1. Few words are tokens, and a cheap hash rules out most others."""
    ends = offsets_of(list(map(len, vocab)))
    is_possible = np.zeros(_FILTER_SIZE, np.bool_)
    is_possible[_hashes(code_points("".join([*vocab, " "]))[_probes(ends)], ends)] = True
    samples = symbols.symbols[_probes(symbols.offsets)]
    points = code_points(BYTE_CHARACTERS)[samples] if words.byte_level else samples
    chosen = np.flatnonzero(is_possible[_hashes(points, symbols.offsets)])
    ids = np.full(len(words.counts), -1, np.int32)
    ids[chosen] = [vocab.get(word, -1) for word in words.spelled(chosen)]
    return ids


def _probes(offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """The positions of each word's first, middle and last character."""
    return np.stack((offsets[:-1], (offsets[:-1] + offsets[1:]) // 2, offsets[1:] - 1))


def _hashes(points: NDArray[np.integer], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    first, middle, last = points
    return np.asarray(
        (((np.diff(offsets) * 331 + first) * 331 + middle) * 331 + last) % _FILTER_SIZE
    )
