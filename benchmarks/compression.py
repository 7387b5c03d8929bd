"""Count held-out tokens beside the peers: `compression.py CORPUS...`.

Every tool trains on the first 90% of the lines, with the same pipeline and size.
"""

import argparse
import sys
from pathlib import Path

import peers
from cases import UNIGRAM, WORDPIECE
from timing import print_row, print_table
from tokenizers import Tokenizer

import tokbuild

MODELS = {
    "WordPiece": (WORDPIECE, ["tokenizers_wordpiece"]),
    "Unigram": (UNIGRAM, ["tokenizers_unigram", "sentencepiece"]),
}
BOUND = 1.005


def count_tokens(tokenizer: Tokenizer, documents: list[str]) -> int:
    # A word over WordPiece's length limit would be one unknown token, and look like a gain.
    if hasattr(tokenizer.model, "max_input_chars_per_word"):
        tokenizer.model.max_input_chars_per_word = 2**20
    return sum(map(len, tokenizer.encode_batch_fast(documents, add_special_tokens=False)))


def count_peer_tokens(peer: str, training: Path, size: int, documents: list[str]) -> int:
    model = training.with_suffix(f".{size}.{peer}")
    if not model.exists():
        getattr(peers, peer)(str(training), size, str(model))
    if peer == "sentencepiece":
        from sentencepiece import SentencePieceProcessor

        return sum(map(len, SentencePieceProcessor(model_file=str(model)).encode(documents)))
    return count_tokens(Tokenizer.from_file(str(model)), documents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, nargs="+", help="text files, a document a line")
    add("--size", type=int, default=8000)
    add("--peers", nargs="+", help="only these functions of peers.py")
    add("--work", type=Path, default=Path(__file__).parent / "work", help="keeps the peers' models")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_table(["Corpus", "Model", "tokbuild", "Peers", "Against the best"])
    worst = 0.0
    for corpus in map(Path.resolve, arguments.corpora):
        documents = list(peers.lines(str(corpus)))
        cut = len(documents) * 9 // 10
        training = arguments.work.resolve() / f"{corpus.parent.name}-{corpus.stem}.train"
        training.write_text("".join(f"{line}\n" for line in documents[:cut]), encoding="utf-8")
        for model, (pipeline, rivals) in MODELS.items():
            theirs = {
                peer.split("_")[0]: count_peer_tokens(
                    peer, training, arguments.size, documents[cut:]
                )
                for peer in rivals
                if peer in (arguments.peers or rivals)
            }
            if not theirs:
                continue
            recipe = {
                "corpus": str(training),
                "trainer": {"vocab_size": arguments.size},
                **pipeline,
            }
            tokenizer = tokbuild.train(tokbuild.Recipe.model_validate(recipe))
            ours = count_tokens(tokenizer, documents[cut:])
            ratio = ours / min(theirs.values())
            worst = max(worst, ratio)
            others = "; ".join(f"{peer} {count:,}" for peer, count in theirs.items())
            print_row([corpus.stem, model, f"{ours:,}", others, f"{ratio - 1:+.2%}"])
    sys.exit(worst > BOUND)


if __name__ == "__main__":
    main()
