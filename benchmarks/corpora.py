"""Build benchmark corpora from Debian 12 packages: `corpora.py FOLDER NAME...`.

Needs `apt-get update` to have run. Packages are unpacked in memory and never installed. The text
stays under their licences, so keep it out of the repository.
"""

import gzip
import html
import io
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

CODE_BYTES = 300_000_000
ENGLISH = """dict-gcide dict-wn dict-foldoc dict-jargon anarchism erlang-doc git-doc linux-doc-6.1
    libreoffice-help-en-us postgresql-doc-15 python3.11-doc python-django-doc r-doc-html
    sqlite3-doc"""
PYTHON = """libpython3.11-stdlib libpython3.11-testsuite python3-astropy python3-biopython
    python3-django python3-matplotlib python3-networkx python3-numpy python3-pandas python3-scipy
    python3-sklearn python3-sqlalchemy python3-statsmodels python3-sympy python3-twisted"""
LANGUAGES = (
    "ca cs da de dz el es et eu fi fr hi hu id it ja km ko nl pl pt ru sl sv tr vi zh-cn zh-tw"
)


def members(packages: Iterable[str], pattern: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file in these packages whose path matches."""
    for package in packages:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
            unpack = ["dpkg-deb", "--fsys-tarfile", *Path(folder).glob("*.deb")]
            with (
                subprocess.Popen(unpack, stdout=subprocess.PIPE) as process,
                tarfile.open(fileobj=process.stdout, mode="r|") as archive,
            ):
                for entry in archive:
                    if entry.isfile() and re.search(pattern, entry.name):
                        yield entry.name, archive.extractfile(entry).read()


def prose(packages: Iterable[str]) -> Iterator[str]:
    """The distinct paragraphs of web pages and dictionaries, without markup."""
    seen = {""}
    for name, data in members(packages, r"\.(html|dict\.dz)$"):
        if name.endswith(".dz"):
            paragraphs = re.split(r"\n(?=\S|\n)", gzip.decompress(data).decode(errors="ignore"))
        else:
            blocks = re.findall(r"(?s)<(p|h\d)\b[^>]*>(.*?)</\1>", data.decode(errors="ignore"))
            paragraphs = [html.unescape(re.sub("<[^>]*>", "", block)) for _, block in blocks]
        for paragraph in paragraphs:
            if (line := " ".join(paragraph.split())) not in seen:
                seen.add(line)
                yield line


def sequences(package: str, pattern: str) -> Iterator[str]:
    for _, data in members([package], pattern):
        for record in gzip.decompress(data).decode().split("\n>"):
            yield "".join(record.splitlines()[1:])


def code() -> Iterator[str]:
    [(_, data)] = members(["linux-source-6.1"], r"linux-source.*\.tar\.xz$")
    size = 0
    with tarfile.open(fileobj=io.BytesIO(data), mode="r|xz") as archive:
        for entry in archive:
            if entry.isfile() and entry.name.endswith(".c"):
                yield archive.extractfile(entry).read().decode(errors="ignore")
                if (size := size + entry.size) >= CODE_BYTES:
                    return


def python_files() -> Iterator[str]:
    """9,000 distinct modules, each also kept as a file of its own in FOLDER/python."""
    (folder := Path(sys.argv[1], "python")).mkdir(exist_ok=True)
    texts = (data.decode(errors="ignore") for _, data in members(PYTHON.split(), r"\.py$"))
    for number, text in enumerate(list(filter(str.strip, dict.fromkeys(texts)))[:9000]):
        (folder / f"{number:04}.py").write_text(text, encoding="utf-8")
        yield text


def dna() -> Iterator[str]:
    for genome in sequences("ragout-examples", r"references/(MG1655-K12|G27)\.fasta\.gz$"):
        yield from (genome[start : start + 1000] for start in range(0, len(genome), 1000))


BUILDERS = {
    "english": lambda: prose(ENGLISH.split()),
    "code": code,
    "multi": lambda: prose(f"libreoffice-help-{language}" for language in LANGUAGES.split()),
    "python": python_files,
    "greek": lambda: prose(["libreoffice-help-el"]),
    "japanese": lambda: prose(["libreoffice-help-ja"]),
    "protein": lambda: sequences("mmseqs2-examples", r"/DB\.fasta\.gz$"),
    "dna": dna,
}

if __name__ == "__main__":
    for name in sys.argv[2:]:
        partial = Path(sys.argv[1], f"{name}.partial")
        with partial.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in BUILDERS[name]())
        partial.replace(partial.with_suffix(".txt"))
