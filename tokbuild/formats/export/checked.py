"""What every export shares: it is written only if its own runtime gives the same ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tokbuild.diagnostics import TokbuildError, library_errors, quoted
from tokbuild.schema.component import RegexPattern, steps_of
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.pre_tokenizers import ByteLevel, Split
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.atomic_files import write_file


@dataclass(frozen=True)
class Conversion:
    """A tokenizer in another format, not yet checked or written."""

    format: str
    files: dict[Path, str]
    encode: Callable[[list[str]], list[list[int]]]  # the format's runtime, loaded from `files`
    reference: TokenizerFile  # the tokenizer whose ids `encode` must give
    left_out: list[str]  # what the files do not hold, although it changes ids


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    texts_checked: int
    left_to_the_reader: list[str]


def cannot_hold(format: str, reason: str, help: str | None = None) -> TokbuildError:
    way_out = help or "use tokenizer.json, which holds any tokenizer"
    return TokbuildError.of(f"{format} cannot hold this tokenizer: {reason}", way_out)


def normalizers_of(file: TokenizerFile) -> list[str]:
    """For `left_out`: no other format has a place for them."""
    return [f"the normalizer {step.type}" for step in steps_of(file.normalizer)]


def split_regex(file: TokenizerFile) -> str | None:
    """The regex that finds the words, if the pre-tokenizer is only that and then ByteLevel."""
    match steps_of(file.pre_tokenizer):
        case [ByteLevel(add_prefix_space=False, use_regex=splits)]:
            return PRESETS["gpt2"] if splits else r"[\s\S]+"
        case [
            Split(pattern=RegexPattern(Regex=regex)) as split,
            ByteLevel(add_prefix_space=False, use_regex=False),
        ] if split.behavior == ("Removed" if split.invert else "Isolated"):
            return regex
    return None


def write_checked(conversion: Conversion, sample: Sequence[str], partial: bool) -> Exported:
    """Check on `sample` and on each token's own text, then write."""
    file, left_out = conversion.reference, conversion.left_out
    if left_out and not partial:
        way_out = "take that out of the recipe, or pass --partial and apply it in your own code"
        reason = "it has no place for " + "; nor for ".join(left_out)
        raise cannot_hold(conversion.format, reason, way_out)

    spelling = Spelling.of(file)
    tokens = (spelling.to_bytes(token).decode(errors="ignore") for token in file.token_ids())
    texts = list(dict.fromkeys([*sample, *tokens]))
    reference = file.plain_runtime()
    with library_errors("the tokenizers library cannot encode the sample"):
        encodings = reference.encode_batch_fast(texts, add_special_tokens=False)
    for text, encoding, ids in zip(texts, encodings, conversion.encode(texts), strict=True):
        if ids != encoding.ids:
            reason = f"{quoted(text[:80])} gets the ids {ids[:20]}, not {encoding.ids[:20]}"
            raise cannot_hold(conversion.format, reason)

    for path, content in conversion.files.items():
        write_file(path, content)
    if framing := dict(tokens_added_by(file.post_processor)):
        left_out = [*left_out, f"the template, which adds {', '.join(map(quoted, framing))}"]
    return Exported(list(conversion.files), len(texts), left_out)
