"""Adding given tokens to a model: whole words, each of which becomes one token."""

import math
from collections.abc import Mapping

from tokbuild.diagnostics import Diagnostic, TokbuildError, quoted, refuse
from tokbuild.formats.read.file_faults import some_of
from tokbuild.learn.segmenting import unmerged, whole_words
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.component import steps_of
from tokbuild.schema.models import BPE, BYTE_TOKENS, AnyModel, Unigram, WordLevel, ids_of
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.word_cutter import word_cutter

_KEY = ("extend", "words")
_INSTEAD = "list it under `added_tokens`, which are cut out of the text before it is split"
_MARGIN = 0.01
_DIGITS = 3  # few enough that no platform's logarithm differs in them


def appended(model: AnyModel, tokens: list[str], scores: Mapping[str, float] = {}) -> AnyModel:
    """The model with `tokens` at the next ids.

    A Unigram piece gets at least the score that beats every other segmentation of its own text.
    """
    if not tokens:
        return model
    if not isinstance(model, Unigram):
        ids = {token: len(model.vocab) + index for index, token in enumerate(tokens)}
        return model.replace(vocab=model.vocab | ids)
    known = dict(model.vocab)
    # The score of unknown text follows the lowest piece's, so no new piece goes below it.
    lowest = min((score for piece, score in model.vocab if piece not in BYTE_TOKENS), default=0.0)
    for token in sorted(tokens, key=len):
        least = max(lowest, _viterbi_score(token, known, lowest - 10)) + _MARGIN
        known[token] = round(max(least, scores.get(token, least)), _DIGITS)
    return model.replace(vocab=model.vocab + [(token, known[token]) for token in tokens])


def with_words(file: TokenizerFile, words: list[str]) -> tuple[TokenizerFile, list[Diagnostic]]:
    """Make each word one token, at the start of a text and after a space."""
    added = {token.content for token in file.added_tokens}
    file = _isolating(file, [word for word in words if word not in added])
    split, spelling, model = file.splitter(), Spelling.of(file), file.model
    forms: dict[str, str] = {}
    faults = []
    for index, word in enumerate(words):
        first, later = split(word.strip()), split(f"a {word.strip()}")[1:]
        if word in added:
            continue
        if len(first) == 1 and later and len(spelling.readable("".join(later[:-1])).strip()) == 0:
            forms |= {first[0]: word, later[-1]: word}
            continue
        pieces = ", ".join(quoted(spelling.readable(piece)) for piece in first)
        problem = f"splits it into {pieces}" if len(first) > 1 else "does not make a word of it"
        if len(first) == 1 and not later:
            problem = "hands the model whole runs of words, in which none can be taken whole"
        message = f"{quoted(word)} cannot be one token: the base's pipeline {problem}"
        faults.append(Diagnostic(message, _INSTEAD, (*_KEY, index)))
    refuse(faults)
    known = ids_of(model)
    extended = appended(model, [form for form in forms if form not in known])
    if isinstance(extended, BPE):
        return file.replace(model=_taking_whole(file, extended, set(forms))), []
    runtime = TokenizerFile(model=extended).runtime().model
    refuse(
        Diagnostic(f"the base's model cannot take {quoted(word)} whole", _INSTEAD, _KEY)
        for form, word in forms.items()
        if [token.value for token in runtime.tokenize(form)] != [form]
    )
    note = f"{model.type} also finds the new `words` inside longer words, whose ids then change"
    notes = [] if isinstance(model, WordLevel) else [Diagnostic(note, None, _KEY, None, "note")]
    return file.replace(model=extended), notes


def _isolating(file: TokenizerFile, words: list[str]) -> TokenizerFile:
    """Llama 2's kind gives the model whole lines, so cut out these words, and only these."""
    spelling = Spelling.of(file)
    if (
        not (words and spelling.marker and isinstance(file.model, BPE))
        or len(file.words("a b")) > 1
    ):
        return file
    split = file.splitter()
    bare = {"".join(split(word.strip())).removeprefix(spelling.marker) for word in words}
    steps = [*steps_of(file.pre_tokenizer), word_cutter(spelling.marker, bare)]
    return file.replace(pre_tokenizer=pre.Sequence.of(steps))


def _taking_whole(file: TokenizerFile, model: BPE, wanted: set[str]) -> BPE:
    """New merges would also fire inside other words; `ignore_merges` takes whole words only."""
    if model.end_of_word_suffix:
        message = "`words` cannot be added to a BPE model with an end-of-word suffix"
        raise TokbuildError.of(message, "list them under `added_tokens`", _KEY)
    if model.ignore_merges:
        return model
    unused = [token for token in unmerged(file, model) if token not in wanted]
    if reached := whole_words(file, unused):
        shown = some_of(list(map(Spelling.of(file).readable, reached)))
        raise TokbuildError.of(
            f"`words` needs `ignore_merges`, which would also change the ids of {shown}: the base "
            "has such tokens, but its merges never make them",
            "accept that with `model: {type: BPE, ignore_merges: true}`, or use `added_tokens`",
            _KEY,
        )
    return model.replace(ignore_merges=True)


def _viterbi_score(text: str, scores: dict[str, float], unknown: float) -> float:
    best = [0.0]
    for end in range(1, len(text) + 1):
        paths = (best[at] + scores.get(text[at:end], -math.inf) for at in range(end))
        best.append(max(*paths, best[-1] + unknown))
    return best[-1]
