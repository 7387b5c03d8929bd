"""Small recipes on the shipped multilingual sample."""

import functools
import lzma
from pathlib import Path

DATA = Path(__file__).parent.parent / "recipes" / "data" / "multilingual"
LANGUAGES = ("en", "ru", "hi")


@functools.cache
def lines_of(language, part):
    return lzma.decompress((DATA / f"{language}.{part}.txt.xz").read_bytes()).decode().splitlines()


def multilingual(folder, **sections):
    """A recipe as data. English has much more text than the others, and Hindi is the dearest."""
    corpus = []
    for language, step in zip(LANGUAGES, (4, 10, 10), strict=True):
        files = {"files": lines_of(language, "train")[::step], "parallel": dev_lines(language)}
        for key, lines in files.items():
            (folder / f"{language}.{key}.txt").write_text("\n".join(lines) + "\n", "utf-8")
        corpus.append({key: str(folder / f"{language}.{key}.txt") for key in files})
    pre_tokenizer = [{"type": "Split", "pattern": {"Preset": "multilingual"}}, "ByteLevel"]
    pipeline = {"pre_tokenizer": pre_tokenizer, "model": "BPE", "trainer": {"vocab_size": 1200}}
    return {"corpus": corpus, **pipeline, **sections}


def dev_lines(language):
    return lines_of(language, "dev")[::4]


def costs(tokenizer):
    """The library's count of each language's parallel text."""
    batches = (
        tokenizer.encode_batch(dev_lines(name), add_special_tokens=False) for name in LANGUAGES
    )
    return [sum(map(len, batch)) for batch in batches]


def cost_ratio(tokenizer):
    tokens = costs(tokenizer)
    return max(tokens) / min(tokens)
