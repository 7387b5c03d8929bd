"""BPE whose alphabet is a lexicon's atoms, so that no token holds only a part of one.

The library's BPE starts from characters, so it cannot apply these merges. The learned tokens go
into the pre-tokenizer instead, which splits off the longest, and the model takes each piece whole.
"""

import numpy as np
from tokenizers import Regex, decoders

from tokbuild.count.lazy_counts import Counts
from tokbuild.count.pipeline.compile import CompiledPipeline
from tokbuild.count.words import WordCounts
from tokbuild.learn.alphabet import most_frequent_symbols, required_characters
from tokbuild.learn.bpe.merge_loop import learn_merges
from tokbuild.learn.bpe.merged_token import READS_AS_BYTE, joiner
from tokbuild.learn.interning import intern_parts
from tokbuild.learn.layout import Sequences, lay_out, symbol_counts
from tokbuild.learn.methods import Learned
from tokbuild.learn.train import numbered, with_learned
from tokbuild.learn.vetoes import token_rules
from tokbuild.learn.vocab_size import model_size, require_filled
from tokbuild.lexicon.atom_runs import SIGNATURE, longest_run
from tokbuild.lexicon.longest_match import Patterns
from tokbuild.lexicon.to_split import words_of
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.rules.method_rules import atom_lexicon
from tokbuild.recipe.training import MAX_TOKEN_LENGTH, Trainer
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.component import RegexPattern, pattern_text, steps_of
from tokbuild.schema.models import BPE, BYTE_TOKENS
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling, spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile


def train_on_atoms(plan: Plan, counts: Counts) -> Learned:
    """The method of a Lexicon with `as_alphabet`."""
    file, trainer, found = plan.file, plan.recipe.trainer, atom_lexicon(plan.recipe)
    assert trainer
    assert found
    (index, lexicon), steps = found, steps_of(file.pre_tokenizer)
    split, words = steps[index], words_of(lexicon, plan.recipe.root)
    assert isinstance(split, pre.Split)
    counts.expect_recount()  # a build also counts the learned tokens
    texts = counts(file.replace(pre_tokenizer=pre.Sequence.of(steps[:index])))
    tokens, merges = _learn_tokens(file, trainer, texts, split, words, counts.threads)

    runs = longest_run(merges, words, Patterns(lexicon.patterns))
    regex = SIGNATURE + "|".join(filter(None, [runs, pattern_text(split.pattern)]))
    steps = [*steps[:index], pre.Split(pattern=RegexPattern(Regex=regex)), *steps[index + 1 :]]
    model = file.model.replace(vocab=numbered(tokens))
    if isinstance(model, BPE):
        model = model.replace(ignore_merges=True)
    return Learned(with_learned(plan, model).replace(pre_tokenizer=pre.Sequence.of(steps)))


def _learn_tokens(
    file: TokenizerFile,
    trainer: Trainer,
    texts: WordCounts,
    split: pre.Split,
    words: list[str],
    threads: int,
) -> tuple[list[str], list[tuple[str, str]]]:
    """The vocabulary in the model's spelling, and the merges as the lexicon reads them."""
    spelling, reserved = Spelling.of(file), {token.content for token in file.added_tokens}

    def spell(text: str) -> str:
        return spell_bytes(text.encode()) if spelling.byte_level else text

    lexer = CompiledPipeline(TokenizerFile(pre_tokenizer=split, model=BPE()))
    distinct, sequences = intern_parts(texts, lambda pieces: lexer.words(pieces, False))
    pieces = distinct.spelled()
    is_limited = trainer.limit_alphabet or trainer.character_coverage < 1
    required = [*required_characters(file, trainer), *([] if is_limited else words)]
    atoms = [
        atom
        for atom in _choose_atoms(pieces, sequences, required, trainer)
        if spell(atom) not in reserved and not READS_AS_BYTE.fullmatch(atom)
    ]
    byte_tokens = [
        *BYTE_TOKENS * spelling.byte_fallback,
        *sorted(BYTE_CHARACTERS * spelling.byte_level),
    ]
    tokens = [t for t in dict.fromkeys([*byte_tokens, *map(spell, atoms)]) if t not in reserved]
    advice = ", or drop rare atoms with `limit_alphabet`"
    size = model_size(trainer, reserved, len(tokens), f"{len(tokens)} atoms and bytes", advice)

    # Text that the lexicon does not match may be a token, but only on its own.
    remover, ids = decoders.Replace(Regex(pattern_text(split.pattern)), ""), numbered(tokens)
    mergeable = {atom: ids[spell(atom)] for atom in atoms if not remover.decode([atom])}
    symbols = np.array([*(mergeable.get(piece, -1) for piece in pieces), -1], np.int32)
    sequences = sequences.at_least(trainer.min_word_count * texts.scale)
    layout = lay_out(sequences, np.tile(symbols, (4, 1)), threads, size)
    join = joiner(file.model, reserved, token_rules(trainer, spelling))
    merges = learn_merges(layout, tokens, size, join, trainer.min_frequency * texts.scale, threads)
    require_filled(trainer, len(tokens) + len(reserved))
    if spelling.byte_level:
        merges = [(spelling.readable(left), spelling.readable(right)) for left, right in merges]
    return tokens, merges


def _choose_atoms(
    pieces: list[str], sequences: Sequences, required: list[str], trainer: Trainer
) -> list[str]:
    """The alphabet, in code point order. The symbols of `sequences` are indexes into `pieces`."""
    max_length = trainer.max_token_length or MAX_TOKEN_LENGTH
    seen = dict(zip(pieces, symbol_counts(sequences, len(pieces)).tolist(), strict=True))
    candidates = sorted({*required, *(piece for piece in pieces if len(piece) <= max_length)})
    counts = np.array([seen.get(candidate, 0) for candidate in candidates], np.int64)
    chosen = most_frequent_symbols(counts, map(numbered(candidates).__getitem__, required), trainer)
    return [candidates[index] for index in sorted(chosen)]
