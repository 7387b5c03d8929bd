"""Which files of a data set hold a split, by the rules of the `datasets` library.

They are applied here, to a list of names, because `load_dataset` falls back on any commit that it
has cached, and because a later release of it must not change what a recipe reads.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from tokbuild.corpus.decoding import extension_of
from tokbuild.corpus.files import File
from tokbuild.corpus.globs import glob_regex
from tokbuild.corpus.readers.registry import BY_EXTENSION, PLAIN_TEXT, READERS
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError, choose_from

Split = TypeVar("Split")

_SHARD = "-" + "[0-9]" * 5 + "-of-" + "[0-9]" * 5 + "*.*"
_KEYWORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "dev", "val"),
    "test": ("test", "testing", "eval", "evaluation"),
}
_IN_FOLDER_NAME = ("**/{0}/**", "**/{0}{1}*/**", "**/*{1}{0}/**", "**/*{1}{0}{1}*/**")
_IN_FILE_NAME = ("**/{0}{1}*", "**/*{1}{0}{1}*")
_NOT_A_LETTER = "[-._ 0-9]"
_NO_DATA = {
    "README.md", "config.json", "dataset_info.json", "dataset_infos.json", "dummy_data.zip",
    "dataset_dict.json",
}  # fmt: skip
_FORMATS = {**BY_EXTENSION, ".txt": PLAIN_TEXT}
_PREFERRED = (".csv", ".json", ".jsonl", ".arrow", ".parquet")  # the last wins a tie
_QUOTE_NONE = 3


class _SplitFiles(BaseModel, coerce_numbers_to_str=True):
    split: str
    path: str | list[str]


class _Config(BaseModel, coerce_numbers_to_str=True):
    """An entry of `configs` in a data set's card."""

    config_name: str = "default"
    default: bool = False
    data_dir: str | None = None
    data_files: str | list[str] | list[_SplitFiles] | dict[str, str | list[str]] | None = None
    sample_by: str | None = None
    encoding: str | None = None
    quoting: int | None = None
    field: str | None = None


class Repository:
    """A data set's files by their names in it. `read` gives a small one's bytes."""

    def __init__(self, label: str, files: Mapping[str, File], read: Callable[[str], bytes]) -> None:
        self._label, self._files, self._read = label, files, read
        self._names = sorted(files)

    def split_files(self, source: Source) -> tuple[list[File], Source]:
        """The files that the split's patterns match, and `source` with the card's options."""
        if is_saved(self._files):
            return self._saved_files(source), source
        is_chosen = bool(source.data_dir or source.data_files)
        config = _Config() if is_chosen and not source.config else self._config(source.config)
        folder = (source.data_dir if is_chosen else config.data_dir) or ""
        if is_chosen:
            splits = _listed_splits(source.data_files) if source.data_files else None
        else:
            self._refuse_script()
            splits = _listed_splits(config.data_files) if config.data_files else None
        patterns = choose_split(splits or self._named_splits(folder), source.split, self._label)
        for pattern in patterns:
            # Only a card's wildcards may match nothing, as its defaults are a list of guesses.
            is_exact = source.data_files or not re.search(r"[*?\[]", pattern)
            if is_exact and not self._matches(folder, [pattern]):
                raise self._no_match(posixpath.join(folder, pattern), source)
        if not (names := self._matches(folder, patterns)):
            raise self._no_match(posixpath.join(folder, patterns[0]), source)
        return [self._files[name] for name in names], _with_options(source, config)

    def _config(self, wanted: str | None) -> _Config:
        configs = {one.config_name: one for one in self._configs()} or {"default": _Config()}
        defaults = [name for name, one in configs.items() if one.default or name == "default"]
        name = wanted or next(iter(configs if len(configs) == 1 else defaults), None)
        if name not in configs:
            fault = f"no configuration `{name}`" if name else "several values for `config`"
            help = choose_from(name or "", configs)
            if list(configs) == ["default"]:
                help = "remove `config`; `data_dir` chooses a folder"
            raise TokbuildError.of(f"`{self._label}` has {fault}", help, ("config",))
        return configs[name]

    def _configs(self) -> list[_Config]:
        settings: dict[str, Any] = {}
        try:
            for name in filter(self._files.__contains__, ("README.md", ".huggingface.yaml")):
                text = self._read(name).decode("utf-8-sig", "replace")
                if name == "README.md":
                    front_matter = re.match(r"\s*---[\r\n]+(.*?)[\r\n]---", text, re.S)
                    text = front_matter[1] if front_matter else ""
                loaded = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
                settings |= loaded if isinstance(loaded, dict) else {}
            configs = settings.get("configs") or []
            listed = configs if isinstance(configs, list) else [configs]
            return list(map(_Config.model_validate, listed))
        except (yaml.YAMLError, ValidationError) as error:
            message = (
                f"cannot read the card of `{self._label}`: {' '.join(str(error).split())[:200]}"
            )
            help = "name its files with `data_dir` or `data_files`, in place of `config`"
            raise TokbuildError.of(message, help, ("dataset",)) from error

    def _named_splits(self, folder: str) -> dict[str, list[str]]:
        """From the names alone: of shards, else of folders, else of files; else all is `train`."""
        shards = self._matches(folder, [f"data/*{_SHARD}"])
        names = (re.split(r"-\d{5}-of-\d{5}", posixpath.basename(name))[0] for name in shards)
        if splits := {name: [f"data/{name}{_SHARD}"] for name in names}:
            return splits
        for forms in (_IN_FOLDER_NAME, _IN_FILE_NAME):
            for split, keywords in _KEYWORDS.items():
                patterns = [form.format(word, _NOT_A_LETTER) for word in keywords for form in forms]
                splits |= {split: patterns} if self._matches(folder, patterns) else {}
            if splits:
                return splits
        return {"train": ["**"]}

    def _matches(self, folder: str, patterns: Iterable[str]) -> list[str]:
        """Each file once, by pattern and then by name. Wildcards pass over what is no data."""
        found: list[str] = []
        for relative in patterns:
            pattern = posixpath.normpath(posixpath.join(folder, relative))
            found += [
                name
                for name in filter(re.compile(glob_regex(pattern), re.S).fullmatch, self._names)
                if name == pattern
                or (posixpath.basename(name) not in _NO_DATA and _hidden(name) == _hidden(pattern))
            ]
        return list(dict.fromkeys(found))

    def _no_match(self, pattern: str, source: Source) -> TokbuildError:
        key = "data_files" if source.data_files else "data_dir" if source.data_dir else "dataset"
        tops = list(dict.fromkeys(name.partition("/")[0] for name in self._names))
        help = "its top folder has " + ", ".join(f"`{top}`" for top in tops[:20])
        message = f"`{self._label}` has no file that matches `{pattern}`"
        return TokbuildError.of(message, help + ", ..." * (len(tops) > 20), (key,))

    def _refuse_script(self) -> None:
        name = self._label.partition(" (")[0].rpartition("/")[2] + ".py"
        if name in self._files:
            raise TokbuildError.of(
                f"`{self._label}` is defined by the script `{name}`, and recipes run no code",
                "name its files with `data_files`, or try the Hub's conversion: "
                "`revision: refs/convert/parquet`, with the configuration as `data_dir`",
                ("dataset",),
            )

    def _saved_files(self, source: Source) -> list[File]:
        for key in ("config", "data_dir", "data_files"):
            if getattr(source, key):
                message = f"`{self._label}` was saved with `save_to_disk`, and has only splits"
                raise TokbuildError.of(message, f"remove `{key}`", (key,))
        try:
            if "dataset_dict.json" in self._files:
                names = json.loads(self._read("dataset_dict.json"))["splits"]
                folders = {name: f"{name}/" for name in names}
            else:
                folders = {json.loads(self._read("state.json"))["_split"] or "train": ""}
            folder = choose_split(folders, source.split, self._label)
            shards = json.loads(self._read(folder + "state.json"))["_data_files"]
            return [self._files[folder + shard["filename"]] for shard in shards]
        except (LookupError, TypeError, ValueError) as error:
            message = f"`{self._label}` is not as `save_to_disk` leaves it: {error!r}"
            raise TokbuildError.of(message, "save it again", ("dataset",)) from error


def is_saved(names: Iterable[str]) -> bool:
    """Whether `save_to_disk` wrote these."""
    return not {"state.json", "dataset_dict.json"}.isdisjoint(names)


def choose_split(splits: Mapping[str, Split], wanted: str | None, label: str) -> Split:
    name = wanted or (next(iter(splits)) if len(splits) == 1 else "train")
    if name not in splits:
        help = choose_from(name, map(str, splits))
        raise TokbuildError.of(f"`{label}` has no split `{name}`", help, ("split",))
    return splits[name]


def of_main_format(files: Sequence[File], label: str) -> list[File]:
    """A data set is in one format. Its other files are licences, images and the like."""
    extensions = [extension_of(file) for file in files]
    votes = Counter(
        (not posixpath.basename(file.name).startswith("metadata."), extension)
        for file, extension in zip(files, extensions, strict=True)
        if extension in _FORMATS
    )

    def rank(vote: tuple[bool, str]) -> tuple[bool, int, int]:
        return vote[0], votes[vote], ("", *_PREFERRED).index(vote[1] * (vote[1] in _PREFERRED))

    reader = READERS[_FORMATS[max(votes, key=rank)[1]]] if votes else None
    modules = {extension: READERS[name].module for extension, name in _FORMATS.items()}
    chosen = [
        file
        for file, extension in zip(files, extensions, strict=True)
        if reader and modules.get(extension) == reader.module
    ]
    # A few text files among many others are notes, where a table would be their index.
    if not reader or (not reader.has_records and len(chosen) < len(files) - sum(votes.values())):
        common = Counter(extensions).most_common(1)[0][0] or "no extension"
        message = f"most files of `{label}` have no format that tokbuild reads: `{common}`"
        help = "name the files that hold its text with `data_files`, or set `format`"
        raise TokbuildError.of(message, help, ("dataset",))
    return chosen


def _listed_splits(listed: Any) -> dict[str, list[str]]:
    if isinstance(listed, list) and isinstance(listed[0], _SplitFiles):
        listed = {one.split: one.path for one in listed}
    splits = listed if isinstance(listed, dict) else {"train": listed}
    return {name: [one] if isinstance(one, str) else one or [""] for name, one in splits.items()}


def _hidden(path: str) -> int:
    """How many hidden names and folders like `__pycache__` it has."""
    return len(re.findall(r"(?:^|/)(?:\.|__[^/]*(?=/))", path))


def _with_options(source: Source, config: _Config) -> Source:
    """The card may say how its files are read. The recipe has the last word."""
    options: dict[str, Any] = {"sample_by": config.sample_by, "encoding": config.encoding}
    options["quoted"] = False if config.quoting == _QUOTE_NONE else None
    options = {name: value for name, value in options.items() if value is not None}
    options |= source.model_dump(exclude_unset=True)
    if config.field:
        names = (name.removeprefix(f"{config.field}.") for name in source.column or ["text"])
        options["column"] = [f"{config.field}.{name}" for name in names]
    try:
        return Source.model_validate(options)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        message = f"the data set's card has a `{key}` that tokbuild does not know"
        raise TokbuildError.of(message, f"set `{key}` on the source", ("dataset",)) from error
