"""Hold `encode_words` against the plain call, for correctness and for time.

python benchmarks/pre_split_words.py WORDS.jsonl [TOKENIZER...]

WORDS.jsonl has one `{"words": [...]}` a line. A TOKENIZER is a Hub id or a folder; `+prefix`
after it loads it with `add_prefix_space=True`.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

from transformers import AutoTokenizer

from tokbuild import encode_words

TOKENIZERS = [
    "openai-community/gpt2",
    "openai-community/gpt2+prefix",
    "FacebookAI/roberta-base+prefix",
    "FacebookAI/xlm-roberta-base",
]


def plain_call(tokenizer, words, **options):
    return tokenizer(words, is_split_into_words=True, **options)


def faults(encode, tokenizer, sentences):
    """Inserted spaces, and words whose tokens spell something else (unknown tokens aside)."""
    batch = encode(tokenizer, sentences, add_special_tokens=False)
    normalizer = tokenizer.backend_tokenizer.normalizer
    inserted = wrong = 0
    for words, encoding in zip(sentences, batch.encodings, strict=True):
        tokens_of = [[] for _ in words]
        for word_id, token_id in zip(encoding.word_ids, encoding.ids, strict=True):
            tokens_of[word_id].append(tokenizer.backend_tokenizer.id_to_token(token_id))
        for word, tokens in zip(words, tokens_of, strict=True):
            word = normalizer.normalize_str(word) if normalizer else word
            # Decoders drop a space at the very start, so something must come before it.
            text = tokenizer.decoder.decode(["x", *tokens])[1:]
            inserted += text.startswith(" ") and not word.startswith(" ")
            wrong += text.strip(" ") != word.strip(" ") and tokenizer.unk_token not in tokens
    return inserted, wrong


def time_ratio(tokenizer, inputs, rounds):
    """The best time of `encode_words` over the best time of the plain call, taken in turns."""
    best = {encode_words: float("inf"), plain_call: float("inf")}
    for _, encode in itertools.product(range(rounds), best):
        start = time.perf_counter()
        for words in inputs:
            encode(tokenizer, words)
        best[encode] = min(best[encode], time.perf_counter() - start)
    return best[encode_words] / best[plain_call]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tokenizers", nargs="*", default=TOKENIZERS)
    parser.add_argument("--only", choices=["faults", "time"])
    parser.add_argument("--timed-sentences", type=int, default=2000)
    arguments = parser.parse_args()
    with arguments.corpus.open(encoding="utf-8") as lines:
        sentences = [json.loads(line)["words"] for line in lines]

    for name in arguments.tokenizers:
        options = {"add_prefix_space": True} if name.endswith("+prefix") else {}
        tokenizer = AutoTokenizer.from_pretrained(name.removesuffix("+prefix"), **options)
        example = encode_words(tokenizer, ["Hello", ",", " world"], add_special_tokens=False)
        print(f"{name}: {tokenizer.decode(example.input_ids)!r}")
        if arguments.only != "time":
            for encode in (plain_call, encode_words):
                inserted, wrong = faults(encode, tokenizer, sentences)
                print(f"  {encode.__name__}: {inserted} spaces inserted, {wrong} words wrong")
        if arguments.only != "faults":
            timed = sentences[: arguments.timed_sentences]
            batch, loop = time_ratio(tokenizer, [timed], 3), time_ratio(tokenizer, timed, 3)
            print(f"  time against the plain call: batch {batch:.2f}x, loop {loop:.2f}x")


if __name__ == "__main__":
    main()
