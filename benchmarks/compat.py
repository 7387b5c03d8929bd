"""Show that bundles give the same ids wherever they are loaded, with no tokbuild installed.

python benchmarks/compat.py [BUNDLE...]

By default, every bundle in build/, and then the published files of compat_imports.py.
The environments are made once, under benchmarks/work/.
Exits 1 on any difference from the tokenizers release that tokbuild itself runs on.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = {
    "transformers-4.57": ["transformers==4.57.*", "jinja2"],
    "transformers-5": ["transformers==5.*", "jinja2"],
    "tokenizers-1.0": ["tokenizers==1.0.*"],
}
ODD_TEXTS = [
    "",
    " ",
    "  two  spaces ",
    "tab\tand\r\nline\n\n",
    "It's 12345.678, isn't it?",
    "café cafe\u0301 x² ΟΔΟΣ ﬁ",
    "हिन्दी ภาษาไทย 한국어 が العربية",
    "👩‍👩‍👧 \U00020bb7 \x00\x7f\u00a0\u3000\ufeff",
    "▁ Ġ <0x41> ## [UNK",
    "a" * 300,
]
CHAT = [{"role": "user", "content": "Hello there"}, {"role": "assistant", "content": "Hi."}]


def sample_texts():
    """Odd texts, and some held-out lines of every shipped corpus: familiar and foreign alike."""
    texts = list(ODD_TEXTS)
    for path in sorted((HERE.parent / "recipes" / "data").glob("*-test.*.xz")):
        lines = lzma.decompress(path.read_bytes()).decode().splitlines()[:100]
        texts += ["".join(json.loads(x)["words"]) if ".jsonl" in path.name else x for x in lines]
    return texts


def texts_for(bundle):
    added = json.loads((bundle / "tokenizer.json").read_bytes())["added_tokens"]
    return sample_texts() + [f"a{token['content']}b {token['content']} c" for token in added]


def with_tokenizers(bundle):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
    if hasattr(tokenizer, "compile"):  # release 1.0
        tokenizer = tokenizer.compile()
    ids = [list(map(int, tokenizer.encode(text).ids)) for text in texts_for(bundle)]
    return {"ids": ids, "text": [tokenizer.decode(row, skip_special_tokens=False) for row in ids]}


def with_transformers(bundle):
    from transformers import AutoTokenizer

    tokenizer, texts = AutoTokenizer.from_pretrained(bundle), texts_for(bundle)
    ids = tokenizer(texts, verbose=False).input_ids
    return {
        "ids": ids,
        "text": tokenizer.batch_decode(ids, skip_special_tokens=False),
        "pair": [dict(tokenizer("one 1", "two 2"))],
        "words": [dict(tokenizer(["Hello", ",", " world"], is_split_into_words=True))],
        "size": [len(tokenizer)],
        "chat": [
            tokenizer.chat_template and tokenizer.apply_chat_template(CHAT, return_dict=False)
        ],
    }


def report(environment, bundles):
    """Runs inside an environment, and prints what each bundle gives there."""
    encode = with_transformers if environment.startswith("transformers") else with_tokenizers
    results = []
    for bundle in bundles:
        try:
            results.append(encode(bundle))
        except Exception as error:
            results.append({"error": f"{type(error).__name__}: {error}"})
    print(json.dumps(results))


def python_of(environment):
    folder = HERE / "work" / environment
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        print(f"Making {environment}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        install = ["-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([python, *install, *ENVIRONMENTS[environment]], check=True)
        (folder / "ready").touch()
    return python


def difference(found, expected, texts):
    """The first difference. What only transformers gives is expected from its first release."""
    if "error" in found:
        return found["error"]
    for kind, rows in found.items():
        wanted = expected.setdefault(kind, rows)
        wrong = [at for at, (row, want) in enumerate(zip(rows, wanted, strict=True)) if row != want]
        if wrong:
            at = wrong[0]
            on = f" on {len(wrong)} texts, first {texts[at][:60]!r}" if len(rows) > 1 else ""
            return f"{kind} differ{on}: {str(rows[at])[:120]}, not {str(wanted[at])[:120]}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs="*", type=Path)
    parser.add_argument("--inside", choices=ENVIRONMENTS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    built = (HERE.parent / "build").glob("[!.]*/tokenizer.json")
    bundles = arguments.bundles or sorted(path.parent for path in built)
    if arguments.inside:
        return report(arguments.inside, bundles)
    if not bundles:
        sys.exit("no bundles: run `tokbuild build recipes/*.yaml` first")

    expected = {bundle: with_tokenizers(bundle) for bundle in bundles}
    differences = 0
    for environment in ENVIRONMENTS:
        command = [python_of(environment), "-I", __file__, "--inside", environment, *bundles]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        for bundle, found in zip(bundles, json.loads(output), strict=True):
            texts = texts_for(bundle)
            fault = difference(found, expected[bundle], texts)
            differences += fault is not None
            print(f"{environment:18} {bundle.name:16} {fault or f'same on {len(texts)} texts'}")
    if not arguments.bundles:
        from compat_imports import check

        print()
        differences += check()
    sys.exit(1 if differences else 0)


if __name__ == "__main__":
    main()
