"""Build parallel text in 16 languages from LibreOffice's interface: `parallel_corpus.py FOLDER`.

Each language gets LANGUAGE.train.txt, .dev.txt and .test.txt. Line N of a dev or test file says
the same in every language, and its message is in no other part. Needs Debian 12 after
`apt-get update`. The text is the LibreOffice contributors', under MPL-2.0.
"""

import gettext
import io
import re
import sys
import zlib
from pathlib import Path

from corpora import members

LANGUAGES = ["en", *"de es tr fi vi ru el ar he hi ta th ja ko zh-cn".split()]  # noqa: SIM905
SHORTEST_SENTENCE = 5  # words, in English

_NOT_TEXT = re.compile(r"<[^>]*>|%[A-Z]+|\([~_]\w\)|[~_]")  # tags, placeholders, hotkey marks


def messages(language: str) -> dict[str, str]:
    """Each English message that has a translation, with the first one found."""
    catalogs = members([f"libreoffice-l10n-{language}"], r"\.mo$")
    pairs = (
        [" ".join(_NOT_TEXT.sub("", text).split()) for text in (key.rpartition("\x04")[2], value)]
        for _, data in sorted(catalogs, key=lambda member: Path(member[0]))
        for key, value in gettext.GNUTranslations(io.BytesIO(data))._catalog.items()
        if isinstance(key, str)  # plural forms have tuples
    )
    return dict(reversed([pair for pair in pairs if all(pair) and pair[0] != pair[1]]))


def build(folder: Path) -> None:
    tables = {language: messages(language) for language in LANGUAGES[1:]}

    def part_of(english: str) -> str:
        is_sentence = len(english.split()) >= SHORTEST_SENTENCE
        if is_sentence and all(english in table for table in tables.values()):
            return ("dev", "test", "train", "train")[zlib.crc32(english.encode()) % 4]
        return "train"

    parts = {english: part_of(english) for english in sorted(set().union(*tables.values()))}
    folder.mkdir(parents=True, exist_ok=True)
    for language, table in {**tables, "en": {english: english for english in parts}}.items():
        for part in ("train", "dev", "test"):
            lines = [table[key] for key in parts if parts[key] == part and key in table]
            (folder / f"{language}.{part}.txt").write_text("\n".join([*lines, ""]), "utf-8")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
