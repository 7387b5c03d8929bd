"""tiktoken files: each line is a token in base64, and its rank."""

import base64
import re
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tokbuild.diagnostics import Location, TokbuildError, library_errors, quoted
from tokbuild.formats.read.content import head
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.observation import NoRuntime, Observation
from tokbuild.formats.read.ranked_bpe import ranked_bpe
from tokbuild.formats.read.tiktoken_encodings import known_encoding
from tokbuild.formats.read.tokenizer_files import Files, main_file
from tokbuild.schema.spelling import show_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.atomic_files import read_text
from tokbuild.system.panics import hiding_panics

_DIGIT = "[A-Za-z0-9+/]"  # of base64, in which a lone `=` is the empty token
_LINE = re.compile(
    rf"((?:{_DIGIT}{{4}})*(?:{_DIGIT}{{4}}|{_DIGIT}{{3}}=|{_DIGIT}{{2}}==)|=)[ \t]+([0-9]{{1,9}})"
)
_MAX_LINE = 10_000
_SPECIAL_KEY = ("base", "special_tokens")


class _Parsed(NamedTuple):
    ranks: dict[bytes, int]
    special_ids: dict[str, int]
    pattern: str


def recognises(path: Path) -> bool:
    """Ranks start with single bytes, whose `==` tells them from words with ids."""
    lines = [line.strip() for line in head(path)[:400].decode(errors="replace").splitlines()]
    first = list(filter(None, lines))[:2]
    return all(map(_LINE.fullmatch, first)) and any("=" in line for line in first)


def read(files: Files, options: ReadOptions) -> Draft:
    return Draft(ranked_bpe(*_parse(files, options)))


def run(files: Files, options: ReadOptions, file: TokenizerFile, texts: list[str]) -> Observation:
    import tiktoken

    ranks, special_ids, pattern = _parse(files, options)
    if any(bytes([byte]) not in ranks for byte in set("".join(texts).encode())):
        raise NoRuntime.of("tiktoken needs a token for every byte")
    help = "write the pattern as it is given to `tiktoken.Encoding`"
    with (
        hiding_panics(),
        library_errors("tiktoken cannot run the pattern", help, ("base", "pattern")),
    ):
        encoding = tiktoken.Encoding(
            "base", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_ids
        )
        ids = [encoding.encode(text, allowed_special=set(special_ids)) for text in texts]
        return Observation("tiktoken", ids, list(map(encoding.decode, ids)), special_ids)


def _parse(files: Files, options: ReadOptions) -> _Parsed:
    text = read_text(path := main_file(files))
    known = known_encoding(files, text)
    if (pattern := options.pattern or known.pat_str) is None:
        raise TokbuildError.of(
            f"`{path}` is a tiktoken file, which does not say how text is split",
            f"in a recipe, write `base: {{source: {path.name}, pattern: {{Preset: llama3}}}}`, "
            "with its own pattern and `special_tokens`; commands take that recipe in its place",
            ("base",),
        )
    listed = options.special_tokens or ({} if options.pattern else known.special_tokens)
    stated = {t: known.special_tokens.get(t) if id is None else id for t, id in listed.items()}
    ranks = _ranks(path, text)
    return _Parsed(ranks, _special_ids(stated, ranks), pattern)


def _ranks(path: Path, text: str) -> dict[bytes, int]:
    ranks: dict[bytes, int] = {}
    lines: dict[int, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) < _MAX_LINE and (found := _LINE.fullmatch(line.strip())):
            ranks[base64.b64decode(found[1])] = rank = int(found[2])
            if lines.setdefault(rank, number) == number:
                continue
            message, help = f"line {lines[rank]} has rank {rank} too", "give each token its own"
        elif line.strip():
            message = "this line is not a token in base64 and its rank"
            help = "write lines such as `SGk= 300`"
        else:
            continue
        where = Location(str(path), number, 1, line[:200], len(line))
        raise TokbuildError.of(message, help, location=where)
    return ranks


def _special_ids(stated: dict[str, int | None], ranks: dict[bytes, int]) -> dict[str, int]:
    """A token without a stated id takes the first free one after that of the token before it."""
    owners = {rank: token for token, rank in ranks.items()}
    for token, id in stated.items():
        if id is not None and (owner := owners.setdefault(id, token.encode())) != token.encode():
            message = f"{quoted(token)} cannot have id {id}, which {quoted(show_bytes(owner))} has"
            raise TokbuildError.of(message, "give it an id that no token has", _SPECIAL_KEY)
    ids, previous = dict[str, int](), -1
    for token, id in stated.items():
        rank = ranks.get(token.encode())
        if rank is not None and id not in (None, rank):
            message = f"{quoted(token)} is in the file already, with rank {rank}"
            raise TokbuildError.of(message, f"give it the id {rank}", _SPECIAL_KEY)
        if id is None and rank is None:
            id = next(free for free in count(previous + 1) if free not in owners)
        ids[token] = previous = id if id is not None else ranks[token.encode()]
        owners[previous] = token.encode()
    return ids
