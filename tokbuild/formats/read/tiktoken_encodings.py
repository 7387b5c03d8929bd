"""The pattern and special tokens that go with a rank file, which itself holds neither."""

import hashlib

from pydantic import BaseModel, ValidationError

from tokbuild.diagnostics import Location, TokbuildError
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import ENCODING, Files
from tokbuild.schema.component import TokenId
from tokbuild.schema.presets import PRESETS


class Encoding(BaseModel):
    """The arguments of `tiktoken.Encoding`, as `tokbuild export` writes them."""

    pat_str: str | None = None
    special_tokens: dict[str, TokenId] = {}


_GPT2 = Encoding(pat_str=PRESETS["gpt2"], special_tokens={"<|endoftext|>": 50256})
_CL100K = Encoding(
    pat_str=r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    special_tokens={
        "<|endoftext|>": 100257,
        "<|fim_prefix|>": 100258,
        "<|fim_middle|>": 100259,
        "<|fim_suffix|>": 100260,
        "<|endofprompt|>": 100276,
    },
)
_O200K = Encoding(
    pat_str=PRESETS["o200k"], special_tokens={"<|endoftext|>": 199999, "<|endofprompt|>": 200018}
)
# tiktoken's own encodings, by the start of the rank file's SHA-256. It can only download them.
_PUBLISHED = {
    "306cd27f03c1a714": _GPT2,  # r50k_base
    "94b5ca7dff4d0076": _GPT2,  # p50k_base
    "223921b76ee99bde": _CL100K,
    "446a9538cb6c348e": _O200K,
}


def known_encoding(files: Files, ranks_text: str) -> Encoding:
    """From the file beside an export, or for one of tiktoken's own files; or else empty."""
    if path := files.get(ENCODING):
        try:
            return Encoding.model_validate(JsonText(path).data)
        except ValidationError as error:
            message = f"`{path.name}` does not hold `pat_str` and a mapping of `special_tokens`"
            raise TokbuildError.of(message, "correct it", (), Location(str(path))) from error
    digest = hashlib.sha256(f"{ranks_text.strip()}\n".encode()).hexdigest()
    return _PUBLISHED.get(digest[:16], Encoding())
