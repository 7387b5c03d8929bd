"""A corpus cut into runs of one script, so that each script gets figures of its own."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from tokbuild.schema.scripts import script_of
from tokbuild.verify.metrics import Figures, Meter

NO_LETTERS = "Common"

_RUN = re.compile(r"([^\0])(?:\1|\0)*+")
_KANA = {"Hiragana", "Katakana"}

Run = tuple[str, int]  # a script, and the index at which its run ends


def script_runs(documents: Sequence[str]) -> list[list[Run]]:
    """Digits and punctuation go with the letters before them, a space with those after it."""
    scripts = {char: script_of(char) for char in set("".join(documents))}
    if _KANA.intersection(scripts.values()):  # one token may hold both kanji and kana
        scripts |= {c: "Han and kana" for c, name in scripts.items() if name in {"Han", *_KANA}}
    names = [None, *{name for name in scripts.values() if name}]
    marks = {ord(char): names.index(name) for char, name in scripts.items()}

    def runs_of(text: str) -> list[Run]:
        found = [
            (names[ord(run[1])] or "", end - (end < len(text) and text[end - 1] == " "))
            for run in _RUN.finditer(text.translate(marks))
            for end in [run.end()]
        ]
        return found or [(NO_LETTERS, len(text))]

    return [runs_of(document) for document in documents]


def figures_by_script(
    meter: Meter, documents: Sequence[str], runs: Sequence[list[Run]], ids: Sequence[list[int]]
) -> dict[str, Figures]:
    """Whole documents are encoded; a token counts for the run in which it ends."""
    texts: dict[str, list[str]] = defaultdict(list)
    tokens: dict[str, list[list[int]]] = defaultdict(list)
    mixed = [text for text, its_runs in zip(documents, runs, strict=True) if len(its_runs) > 1]
    encodings = iter(meter.runtime.encode_batch(mixed, add_special_tokens=False))
    for text, its_runs, its_ids in zip(documents, runs, ids, strict=True):
        ends = [end for _, end in next(encodings).offsets] if len(its_runs) > 1 else []
        start = first = 0
        for script, end in its_runs:
            last = len(its_ids) if end == len(text) else bisect_right(ends, end)
            texts[script].append(text[start:end])
            tokens[script].append(its_ids[first:last])
            start, first = end, last
    figures = {script: meter.figures(texts[script], tokens[script]) for script in texts}
    return dict(sorted(figures.items(), key=lambda entry: (-entry[1].bytes, entry[0])))
