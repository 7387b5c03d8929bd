"""Train with each pre-tokenizer that llama.cpp lists: `patterns.py LLAMA_VOCAB_CPP CORPUS`.

The patterns are read from your copy of llama.cpp's src/llama-vocab.cpp.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from cases import BYTE_LEVEL, RIGHT_TO_LEFT
from run import TRAIN, Bench, parse_arguments
from timing import alternate, print_row, print_table

LIST = re.compile(r"(?s)((?: *case LLAMA_VOCAB_PRE_TYPE_\w+:\n)+).*?regex_exprs = \{\n(.*?)\n *\};")
STRING = re.compile(r'(?m)^ *(//.*?)?"((?:[^"\\\n]|\\.)*)"')


def pre_tokenizers(source: str) -> Iterator[tuple[str, list[object]]]:
    """Where a comment gives a model's original pattern, it replaces the adapted one after it."""
    for cases, strings in LIST.findall(source[source.index("struct llm_tokenizer_bpe :") :]):
        patterns, is_replaced = [], False
        for comment, spelled in STRING.findall(strings):
            pattern = json.loads(f'"{spelled}"', strict=False)
            if comment or not is_replaced:
                patterns.append(RIGHT_TO_LEFT if "AFMoE_digits" in pattern else pattern)
            is_replaced = bool(comment)
        steps = [{"type": "Split", "pattern": {"Regex": pattern}} for pattern in patterns]
        name = re.findall(r"PRE_TYPE_(\w+)", cases)[0].lower()
        yield name, [*steps, {"type": "ByteLevel", "use_regex": False}]


def main(source: str, corpus: str, *names: str) -> None:
    bench = Bench(parse_arguments([]))
    recipe, baseline = bench.work / "pattern.yaml", None
    print_table(["Pre-tokenizer", "Training 32,000 tokens", "Of byte-level time"])
    listed = dict(pre_tokenizers(Path(source).read_text(encoding="utf-8", errors="replace")))
    chosen = {name: listed[name] for name in names or listed}
    for name, steps in {"ByteLevel": BYTE_LEVEL["pre_tokenizer"], **chosen}.items():
        settings = {"pre_tokenizer": steps, "model": "BPE", "trainer": {"vocab_size": 32_000}}
        recipe.write_text(
            json.dumps({"corpus": str(Path(corpus).resolve()), **settings}, ensure_ascii=False),
            encoding="utf-8",
        )
        command = {name: [bench.python, "-c", TRAIN, recipe]}
        timing = alternate(command, 1 if baseline else 3, before=bench.empty_cache)[name]
        baseline = baseline or timing.seconds
        print_row([name, timing, f"{timing.seconds / baseline:.2f}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
