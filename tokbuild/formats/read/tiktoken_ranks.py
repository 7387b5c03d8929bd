"""tiktoken files: each line is a token in base64, and its rank."""

import base64
import re

from tokbuild.diagnostics import Key, Location, TokbuildError
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.tokenizer_files import Files, main_file
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import RegexPattern
from tokbuild.schema.models import BPE, Merge, by_id
from tokbuild.schema.spelling import spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.atomic_files import disk_errors, read_text

_DIGIT = "[A-Za-z0-9+/]"  # of base64
_LINE = re.compile(
    rf"((?:{_DIGIT}{{4}})*(?:{_DIGIT}{{4}}|{_DIGIT}{{3}}=|{_DIGIT}{{2}}==))[ \t]+([0-9]{{1,9}})"
)
_MAX_LINE = 10_000


def recognises(files: Files) -> bool:
    path = main_file(files)
    with disk_errors("read", path), path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.read(200).split("\n")[:2]
    return len(lines) == 2 and any(lines) and all(_LINE.fullmatch(x.strip()) for x in lines if x)


def read(files: Files, options: ReadOptions) -> Draft:
    path, (pattern, special_tokens) = main_file(files), options
    if pattern is None:
        raise TokbuildError.of(
            f"`{path}` is a tiktoken file, which does not say how text is split",
            f"in a recipe, write `base: {{source: {path.name}, pattern: {{Preset: llama3}}}}`, "
            "with its own pattern and `special_tokens`",
            ("base",),
        )
    vocab: dict[str, int] = {}
    lines: dict[str | int, int] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if len(line) < _MAX_LINE and (found := _LINE.fullmatch(line.strip())):
            token = spell_bytes(base64.b64decode(found[1]))
            vocab[token], lines[token] = int(found[2]), number
        elif line.strip():
            where = Location(str(path), number, 1, line[:200], len(line))
            message = "this line is not a token in base64 and its rank"
            raise TokbuildError.of(message, "write lines such as `SGk= 300`", location=where)
    byte_level = pre.ByteLevel(use_regex=False, trim_offsets=False)
    split = pre.Split(pattern=RegexPattern(Regex=pattern))
    pipeline = TokenizerFile(
        added_tokens=[AddedToken(id=0, content=token, special=True) for token in special_tokens],
        pre_tokenizer=pre.Sequence(pretokenizers=[split, byte_level]),
        decoder=byte_level,
        model=BPE(),
    )

    def locate(key: Key) -> Location:
        return Location(str(path), lines.get(key[-1]) if key[:2] == ("model", "vocab") else None)

    model = BPE(vocab=vocab, merges=_all_merges(vocab), ignore_merges=True)
    return Draft(pipeline.with_model(model), locate)


def _all_merges(ranks: dict[str, int]) -> list[Merge]:
    """tiktoken merges any adjacent pair that forms a token, so each such split is a merge."""
    merges: list[Merge] = []
    for token in by_id(ranks):
        splits = [
            (token[:at], token[at:])
            for at in range(1, len(token))
            if token[:at] in ranks and token[at:] in ranks
        ]
        merges += sorted(splits, key=lambda pair: ranks[pair[0]])
    return merges
