"""Findings from running the pre-tokenizer on a sample: dropped text and split-off marks."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tokbuild.diagnostics import Diagnostic, quoted
from tokbuild.lexicon.to_split import Lexicon, unmatched_share
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.steps import flatten
from tokbuild.schema.component import steps_of
from tokbuild.schema.pre_tokenizers import Split
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


def split_findings(plan: Plan, texts: Sequence[str]) -> Iterator[Diagnostic]:
    file, written = plan.file, flatten(plan.recipe.pre_tokenizer)
    yield from _marks_cut_off(file, texts)
    normalize = file.replace(pre_tokenizer=None).splitter()
    for index, (asked, step) in enumerate(zip(written, steps_of(file.pre_tokenizer), strict=False)):
        keeps_only_matches = isinstance(step, Split) and step.invert and step.behavior == "Removed"
        if not isinstance(step, Split) or not (keeps_only_matches or isinstance(asked, Lexicon)):
            continue
        left = unmatched_share(step, ("".join(normalize(text)) for text in texts))
        such = f", such as {', '.join(map(quoted, left.examples))}" if left.examples else ""
        key, share = ("pre_tokenizer", index), f"{left.share:.2%} of the text sampled{such}"
        if not keeps_only_matches:
            matched = f"all but {share}" if left.share else "all of the text sampled"
            yield Diagnostic(f"the Lexicon matches {matched}", None, key, severity="note")
        elif "".join(left.examples).strip():
            help = "widen the pattern, or keep the rest with `behavior: Isolated`"
            yield Diagnostic(f"the pattern does not cover the corpus: it drops {share}", help, key)


def _marks_cut_off(file: TokenizerFile, texts: Sequence[str]) -> Iterator[Diagnostic]:
    spelling, split, cut = Spelling.of(file), file.splitter(), []
    marks = {char for char in set("".join(texts)) if unicodedata.category(char)[0] == "M"}
    for text in (text for text in texts if marks and not marks.isdisjoint(text)):
        words = map(spelling.readable, split(text))
        cut += [(a, b) for a, b in pairwise(words) if b[:1] in marks and a[-1:].isalpha()]
    if cut:
        yield Diagnostic(
            f"the pre-tokenizer cuts {len(cut):,} combining marks off their letters in the text "
            f"sampled, as in {' + '.join(map(quoted, cut[0]))}",
            "`{type: Split, pattern: {Preset: qwen35}}` keeps them in the word",
            ("pre_tokenizer",),
            severity="warning",
        )
