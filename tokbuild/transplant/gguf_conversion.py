"""A whole model as a GGUF file: tensors by llama.cpp's own converter, the tokenizer by tokbuild."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError, counted
from tokbuild.formats.export.checked import limits_of, require_fit
from tokbuild.formats.export.gguf_file import add_tokenizer, compare_gguf
from tokbuild.formats.read.tokenizer_files import MODEL_CONFIG
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import disk_errors
from tokbuild.transplant.planning.model_config import ModelConfig
from tokbuild.transplant.planning.model_files import GENERATION_CONFIG, ModelFiles

_SCRIPT = "convert_hf_to_gguf.py"
_DRIVER = Path(__file__).with_name("converter_driver.py")


@dataclass(frozen=True)
class Converter:
    path: Path  # the script, or the llama.cpp folder that holds it
    outtype: str | None = None
    python: str | None = None  # an interpreter that has its requirements, if this one does not


@dataclass(frozen=True)
class ConvertedModel:
    path: Path
    pre_tokenizer: str
    ids: str | None  # what llama-tokenize showed; None if it is not installed
    left_to_the_reader: list[str]
    limits: list[str]  # kinds of text on which the ids may differ


def convert_model(
    model: Path, converter: Converter, out: Path, texts: Sequence[str] = (), partial: bool = False
) -> ConvertedModel:
    """Write `out`, unless llama.cpp gives other ids in it for the awkward texts or for `texts`."""
    script = converter.path / _SCRIPT if converter.path.is_dir() else converter.path
    if not (script.is_file() and script.suffix == ".py"):
        raise TokbuildError.of(
            f"`{script}` is not llama.cpp's converter",
            f"name a copy of llama.cpp's source, or the {_SCRIPT} in it",
        )
    if not model.is_dir():
        message = f"`{model}` is not a folder"
        raise TokbuildError.of(message, "name a model's folder, such as `tokbuild adapt` writes")
    if out.suffix != ".gguf" or out.is_dir():
        raise TokbuildError.of(f"`{out}` is not a .gguf file", "pass `--out NAME.gguf`")
    files = ModelFiles(model)
    if not (definition := files.tokenizer()):
        raise TokbuildError.of(f"`{model}` holds no tokenizer", "run `tokbuild adapt` first")
    left = require_fit("gguf", definition, partial)
    metadata = _tokenizer_metadata(definition, files)
    with disk_errors("write", out):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".tokbuild-") as scratch:
            staged = _run(script, converter, model, metadata, Path(scratch))
            with progress.stage("Comparing ids"):
                ids = compare_gguf(staged, definition, texts)
            staged.replace(out)
    name = metadata["tokenizer.ggml.pre"][0]
    return ConvertedModel(out, name, ids, left, limits_of("gguf", definition))


def _tokenizer_metadata(definition: Definition, files: ModelFiles) -> dict[str, tuple[Any, int]]:
    """Each `tokenizer.*` key with its value and GGUF type."""
    import gguf

    size = max(definition.file.token_ids().values()) + 1
    config = ModelConfig(files.json(MODEL_CONFIG), files.json(GENERATION_CONFIG), size)
    if size > config.rows:
        raise TokbuildError.of(
            f"the tokenizer has {counted(size, 'token')}, and the model only {config.rows:,} rows",
            "run `tokbuild adapt` on the original model and this tokenizer first",
        )
    writer, keys = gguf.GGUFWriter(None, "vocabulary"), gguf.Keys.Tokenizer
    add_tokenizer(writer, definition, config.rows)
    written = writer.kv_data[0]
    # Generation stops at any id that the model's configs list, and a GGUF has room for three.
    end_keys = keys.EOS_ID, keys.EOT_ID, keys.EOM_ID
    known = {written[key].value for key in end_keys if key in written}
    ends = [i for entry in config.all if entry.role == "eos" for i in entry.ids if i < size]
    others = [index for index in dict.fromkeys(reversed(ends)) if index not in known]
    for key, index in zip([key for key in end_keys if key not in written], others, strict=False):
        writer.add_uint32(key, index)
    for entry in config.all:
        if entry.name == "type_vocab_size":
            writer.add_token_type_count(entry.value)
        elif entry.path == ("generation_config", "suppress_tokens") and entry.value:
            writer.add_array("tokenizer.ggml.suppress_tokens", entry.value)
    return {k: (v.value, int(v.type)) for k, v in written.items() if k.startswith("tokenizer.")}


def _run(
    script: Path, converter: Converter, model: Path, metadata: dict[str, Any], scratch: Path
) -> Path:
    listed, staged = scratch / "metadata", scratch / "model.gguf"
    listed.write_bytes(pickle.dumps(metadata))  # JSON has no bytes, which a normalizer's table is
    python = converter.python or sys.executable
    arguments: list[str | Path] = [script.resolve(), listed, model, "--outfile", staged]
    outtype = [f"--outtype={converter.outtype}"] if converter.outtype else []
    with progress.stage("Converting the weights"), disk_errors("run", Path(python)):
        done = subprocess.run(
            [python, _DRIVER, *arguments, *outtype],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    if done.returncode or not staged.is_file():
        last = (done.stdout.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        lacks_package = last.startswith(("ModuleNotFoundError", "ImportError"))
        raise TokbuildError.of(
            f"llama.cpp's converter failed: {last}",
            "install its requirements here, or name an interpreter that has them in `--python`"
            if lacks_package
            else "check that this release of llama.cpp supports the model and the `--outtype`",
        )
    return staged
