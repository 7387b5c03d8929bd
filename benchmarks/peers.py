"""Train once with another tool, imported alone: `peers.py TOOL CORPUS SIZE [ARGUMENT]`.

The argument is the split pattern for rustbpe, and the file to write for WordPiece and Unigram.
"""

import sys
from collections.abc import Iterator


def lines(corpus: str) -> Iterator[str]:
    with open(corpus, encoding="utf-8", newline="\n") as file:
        yield from filter(None, (line.rstrip("\r\n") for line in file))


def gigabpe(corpus: str, size: int) -> None:
    from glob import glob

    from gigabpe import train_bpe

    train_bpe(sorted(glob(corpus)), size, pretokenizer="bytelevel")


def gigatoken(corpus: str, size: int) -> None:
    from gigatoken import train_bpe

    train_bpe(corpus, size, [])


def rustbpe(corpus: str, size: int, pattern: str) -> None:
    from rustbpe import Tokenizer

    Tokenizer().train_from_iterator(lines(corpus), size, pattern=pattern)


def tokenizers_bpe(corpus: str, size: int) -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train([corpus], trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet))


def tokenizers_wordpiece(corpus: str, size: int, output: str | None = None) -> None:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.WordPiece())
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True, strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.train([corpus], trainers.WordPieceTrainer(vocab_size=size, special_tokens=["[UNK]"]))
    if output:
        tokenizer.save(output)


def tokenizers_unigram(corpus: str, size: int, output: str | None = None) -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.UnigramTrainer(vocab_size=size, special_tokens=["<unk>"], unk_token="<unk>")
    tokenizer.train_from_iterator(lines(corpus), trainer)
    if output:
        tokenizer.save(output)


def sentencepiece(corpus: str, size: int, output: str | None = None, **options: object) -> None:
    """Unigram by default, set to split as Metaspace does and to keep all text."""
    import io
    import os

    from sentencepiece import SentencePieceTrainer

    model = io.BytesIO()
    SentencePieceTrainer.train(
        input=corpus,
        model_writer=model,
        vocab_size=size,
        num_threads=os.cpu_count(),
        character_coverage=1.0,
        max_sentence_length=2**20,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        split_by_unicode_script=False,
        split_by_number=False,
        bos_id=-1,
        eos_id=-1,
        **options,
    )
    if output:
        with open(output, "wb") as file:
            file.write(model.getvalue())


def sentencepiece_bpe(corpus: str, size: int) -> None:
    sentencepiece(corpus, size, model_type="bpe", byte_fallback=True)


if __name__ == "__main__":
    tool, corpus, size, *argument = sys.argv[1:]
    globals()[tool](corpus, int(size), *argument)
