"""A byte-level BPE as Mistral's tekken.json, which mistral-common runs on tiktoken."""

import base64
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.formats.export.byte_level import byte_level_reference, is_byte_level_bpe
from tokbuild.formats.export.checked import Conversion, LoadedExport, framing_left_out
from tokbuild.formats.export.control_tokens import CONTROL_TOKENS_LEFT_OUT, encode_between
from tokbuild.formats.export.fancy_regex import tiktoken_pattern
from tokbuild.formats.export.obstacles import Obstacle
from tokbuild.formats.export.rank_file import pipeline_obstacles, rank_obstacles
from tokbuild.schema.models import by_id
from tokbuild.schema.spelling import BYTE_CHARACTERS, unspell_bytes
from tokbuild.schema.wrapper import Definition

SPECIALS_LAST = Obstacle(
    "its special tokens have the lowest ids, and these do not",
    "train with `special_tokens: {position: first}`",
    ("special_tokens", "position"),
)
# The version chooses mistral-common's chat format. v3 loads only with these tokens, v1 with any.
_V3_TOKENS = {
    *("<s>", "[INST]", "[/INST]", "[PREFIX]", "[SUFFIX]", "[TOOL_CALLS]"),
    *("[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]", "[/TOOL_RESULTS]"),
}


def obstacles(definition: Definition) -> Iterator[Obstacle]:
    file = definition.file
    yield from pipeline_obstacles(file)
    if not is_byte_level_bpe(file):
        return
    if plain := [token.content for token in file.added_tokens if not token.special]:
        reason = f"its added tokens are all special, and {quoted(plain[0])} is not"
        yield Obstacle(reason, "move it to `special_tokens.additional`", ("added_tokens",))
    elif file.model.vocab:
        count, ids = len(file.added_tokens), file.token_ids()
        if any(token.id >= count for token in file.added_tokens):
            yield SPECIALS_LAST
        elif any(ids.get(char) != count + byte for byte, char in enumerate(BYTE_CHARACTERS)):
            reason = "it numbers the 256 bytes in their order, and this does not"
            yield Obstacle(reason, "train with `trainer: {portable: true}`")
    yield from rank_obstacles(file)


def convert(definition: Definition, out: Path) -> Conversion:
    file = definition.file
    reference, count = byte_level_reference(file), len(file.added_tokens)
    tokens = list(by_id(file.token_ids()))
    version = "v3" if _V3_TOKENS.issubset(tokens[:count]) else "v1"
    content = {
        "config": {
            "pattern": tiktoken_pattern(file),
            "num_vocab_tokens": len(tokens) - count,
            "default_vocab_size": len(tokens),
            "default_num_special_tokens": count,
            "version": version,
        },
        "special_tokens": [
            {"rank": rank, "token_str": token, "is_control": True}
            for rank, token in enumerate(tokens[:count])
        ],
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(data).decode(), "token_str": _text(data)}
            for rank, data in enumerate(map(unspell_bytes, tokens[count:]))
        ],
    }
    written = json.dumps(content).encode()

    def encode(texts: list[str]) -> list[list[int]]:
        from mistral_common.tokens.tokenizers.tekken import Tekkenizer

        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, "tekken.json")).write_bytes(written)
            with library_errors("mistral-common cannot load the export"):
                runtime = Tekkenizer.from_file(copy)
        controls = {token: runtime.get_special_token(token) for token in tokens[:count]}
        return encode_between(controls, lambda text: runtime.encode(text, False, False), texts)

    left_out = [CONTROL_TOKENS_LEFT_OUT] * bool(count) + framing_left_out(file)
    left_out.append(f"the chat format, which is Mistral's {version} unless you edit `version`")
    return Conversion({out: written}, LoadedExport(reference, encode), left_out)


def _text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None
