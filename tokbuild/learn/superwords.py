"""BPE in two stages: within words, and then across them (SuperBPE, arXiv 2503.13423)."""

from fractions import Fraction

from tokbuild import progress
from tokbuild.count.lazy_counts import Counts
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import Diagnostic
from tokbuild.learn.bpe.continuation import continue_merging
from tokbuild.learn.bpe.merged_token import joiner
from tokbuild.learn.bpe.phrases import PairSketch, encode_phrases
from tokbuild.learn.methods import Learned
from tokbuild.learn.segmenting import not_text
from tokbuild.learn.train import learn_model, numbered, with_learned
from tokbuild.learn.vetoes import token_rules
from tokbuild.learn.vocab_size import require_filled
from tokbuild.lexicon.ranges import escape
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.rules.method_rules import has_phrase_preset
from tokbuild.recipe.training import SAMPLE_BYTES, SAMPLE_BYTES_A_TOKEN, Trainer
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.component import RegexPattern, steps_of
from tokbuild.schema.models import BPE, ids_of
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


def train_superwords(plan: Plan, counts: Counts) -> Learned:
    """The method of `trainer.superwords`."""
    file, trainer = plan.file, plan.recipe.trainer
    assert trainer
    assert trainer.superwords
    added, threads = [token.content for token in file.added_tokens], counts.threads
    share = Fraction(str(trainer.superwords.share))
    wanted = int(share * trainer.vocab_size)
    max_bytes = trainer.superwords.max_bytes or max(SAMPLE_BYTES, SAMPLE_BYTES_A_TOKEN * wanted)
    counts.expect_recount()
    words = counts(word_by_word(file))
    model = learn_model(
        words, file.model, trainer, added, threads=threads, pipeline=file, spare=wanted
    )
    assert isinstance(model, BPE)
    first_stage, notes = len(model.vocab) + len(added), []
    if wanted := min(wanted, trainer.vocab_size - first_stage):
        sample = counts.sample(max_bytes)
        model = _second_stage(file.replace(model=model), sample(file), trainer, wanted, threads)
        notes += [] if sample is counts else [_sampling_note(max_bytes)]
    reached = len(model.vocab) + len(added)
    require_filled(trainer, reached, min(reached, int(first_stage / (1 - share))))
    return Learned(with_learned(plan, model), notes)


def word_by_word(file: TokenizerFile) -> TokenizerFile:
    """The first stage's pipeline: the file's, with one more split before each word's space."""
    steps, spelling = steps_of(file.pre_tokenizer), Spelling.of(file)
    at, space = len(steps), spelling.spell(" ")
    if steps and isinstance(steps[-1], pre.ByteLevel):
        at, space = at - 1, spelling.marker or " "
    # These presets lose no boundary if the words are split off first, and the counter then needs
    # to run them only once for each distinct word.
    if at == 1 and has_phrase_preset(file):
        at = 0
    pattern = RegexPattern(Regex=rf"{escape(space)}(?=[^\s{escape(space)}])")
    split = pre.Split(pattern=pattern, behavior="MergedWithNext")
    return file.replace(pre_tokenizer=pre.Sequence.of([*steps[:at], split, *steps[at:]]))


def has_superwords(file: TokenizerFile) -> bool:
    spelling = Spelling.of(file)
    space, blanks = spelling.spell(" "), spelling.spell(" \t\r\n")
    learned = ids_of(file.model).keys() - spelling.added
    return any(space in token.strip(blanks) for token in learned)


def _second_stage(
    file: TokenizerFile, phrases: WordCounts, trainer: Trainer, wanted: int, threads: int
) -> BPE:
    """The file's model with up to `wanted` more merges, learned from whole phrases."""
    model, spelling, reserved = file.model, Spelling.of(file), not_text(file)
    assert isinstance(model, BPE)
    assert trainer.superwords
    max_words, allows = trainer.superwords.max_words, token_rules(trainer, spelling)

    def is_allowed(token: str) -> bool:
        is_short = not max_words or len(spelling.readable(token).split()) <= max_words
        return is_short and allows(token)

    with progress.stage("Splitting with the first stage"):
        sketch = PairSketch(encode_phrases(model, phrases, spelling.spell(" "), threads))
    join = joiner(model, reserved, is_allowed)
    lowest = max(int(phrases.counts.min()), trainer.min_frequency * phrases.scale)
    # A guess at the last merge's count. One that is too high costs a retry, and changes no result.
    threshold = sketch.count_at_rank(wanted) // 2
    while True:
        threshold = max(threshold, lowest)
        tokens, merges = continue_merging(
            model, sketch.split_below(threshold), wanted, join, reserved, threshold, threads
        )
        if len(tokens) == wanted or threshold == lowest:
            vocab = numbered([*model.vocab, *tokens])
            return model.replace(vocab=vocab, merges=model.merges + merges)
        threshold //= 4


def _sampling_note(max_bytes: int) -> Diagnostic:
    return Diagnostic(
        f"the superwords were learned from a sample of {max_bytes / 1e6:,g} MB, "
        "spread over all sources by weight",
        "`superwords.max_bytes` sets its size",
        ("trainer", "superwords"),
        severity="note",
    )
