"""Each source's counts on disk, so that a new size, trainer or weight reads no text again."""

import numpy as np
import tokenizers

from tokbuild.corpus.sources import OpenSource
from tokbuild.count.counter import Tally
from tokbuild.count.words import WordCounts
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system import disk_cache


def counts_key(source: OpenSource, pipeline: TokenizerFile) -> str | None:
    """From the documents and all that shapes words. The library's release brings its Unicode."""
    if not source.content_key:
        return None
    return disk_cache.key_of(tokenizers.__version__, source.content_key, pipeline.splitting_key())


def load_counts(key: str) -> tuple[Tally, int] | None:
    """The tally so far, and how many parts the whole source has."""
    if not (entry := disk_cache.load("counts", key)):
        return None
    header, content = entry
    size = header["words"]
    offsets = np.frombuffer(content, np.int64, size + 1)
    counts = np.frombuffer(content, np.int64, size, offsets.nbytes)
    data = np.frombuffer(content[offsets.nbytes + counts.nbytes :], np.uint8)
    words = WordCounts(data, offsets, counts, header["byte_level"])
    tally = Tally(words, header["text_bytes"], header["parts_counted"], header["documents"])
    return tally, header["parts"]


def save_counts(key: str, tally: Tally, parts: int, label: str) -> None:
    words = tally.words
    header = {
        "source": label,
        "text_bytes": tally.text_bytes,
        "documents": tally.documents,
        "words": len(words.counts),
        "byte_level": words.byte_level,
        "parts_counted": tally.parts,
        "parts": parts,
    }
    disk_cache.save("counts", key, header, [words.offsets, words.counts, words.data])
