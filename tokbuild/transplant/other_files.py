"""A model's files beside its weights and tokenizer: processors, pooling modules, the licence.

They are copied to the adapted model, unless they could run code or belong to the old vocabulary.
"""

import re
import shutil
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import TEMPLATE, TEMPLATE_FOLDER, is_inside
from tokbuild.system.atomic_files import MANIFEST
from tokbuild.transplant.planning.model_files import GENERATION_CONFIG, ModelFiles

_CODE, _PICKLE, _WEIGHTS, _VOCABULARY = "code", "pickle", "old weights", "old vocabulary"
# Judged by name first, so that a large file is not downloaded only to be left out.
_BY_NAME = {
    _CODE: r".*\.(py[cdiow]?|ipynb|sh|bat|ps1|[cm]?js|so|dll|dylib|exe|whl|llamafile)",
    _WEIGHTS: (
        r".*\.(onnx(_data|\.data)?|ort|h5|keras|msgpack|ot|gguf|ggml|tflite|pb|mlmodel|nemo|npz)"
        r"|(openvino_|ggml-).*|.*\.index(\.\w+)?\.json|(params|adapter_config)\.json"
    ),
    _PICKLE: r".*\.(bin|pt|pth|pkl|pickle|ckpt|joblib)",
    _VOCABULARY: (
        r".*(vocab\.(json|txt|bpe)|merges\.txt|\.model(\.v\d\w*)?|\.spm|\.tiktoken|\.codes)"
        r"|(tokenizer|tekken|added_tokens|special_tokens_map)\.json|vocab\.tsv|dict\.txt"
    ),
}
# Saved anew, though perhaps in other shards, or brought by the new tokenizer.
_REWRITTEN = re.compile(rf"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|{TEMPLATE_FOLDER}/.*")
_CHECKPOINT = re.compile(r"(.*model|consolidated).*\.safetensors")
_MODULES = "modules.json"  # sentence-transformers' list of what follows the transformer


@dataclass(frozen=True)
class OtherFiles:
    copied: list[str]
    left_out: dict[str, str]  # a file, or a folder with a final slash, and the reason


def copy_other_files(
    files: ModelFiles, folder: Path, old_rows: int, users_own: Collection[str]
) -> OtherFiles:
    """Copy what `folder` lacks. `old_rows` is the old vocabulary's size."""
    modules, reasons = _module_folders(files), dict[str, str]()
    names = [
        name
        for name in files.names
        if not (_REWRITTEN.fullmatch(name) or (folder / name).exists())
        if name not in (MANIFEST, TEMPLATE, GENERATION_CONFIG, *users_own)
    ]
    for name in names:
        path = PurePosixPath(name)
        top = path.parts[0] + "/" * (len(path.parts) > 1)
        if any(part.startswith((".", "/")) for part in path.parts):
            reasons[top if top.startswith(".") else name] = "hidden"
        elif reason := _reason_by_name(path, path.parts[0] in modules):
            # A folder with other weights, such as onnx/ or checkpoint-500/, is left out whole.
            is_export = reason == _WEIGHTS and path.parts[0] not in modules
            reasons[top if is_export else name] = reason
    copied, folders = [], tuple(name for name in reasons if name.endswith("/"))
    reasons = {n: why for n, why in reasons.items() if n in folders or not n.startswith(folders)}
    for name in names:
        if name in reasons or name.startswith(folders):
            continue
        if reason := _reason_by_content(files, name, old_rows):
            reasons[name] = reason
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(files.folder / name, folder / name)
            copied.append(name)
    _require_module_weights(modules, copied, reasons)
    return OtherFiles(copied, dict(sorted(reasons.items())))


def _reason_by_name(path: PurePosixPath, is_in_module: bool) -> str | None:
    name = path.name.lower()
    if _CHECKPOINT.fullmatch(name) and not is_in_module:
        return _WEIGHTS
    return next((why for why, pattern in _BY_NAME.items() if re.fullmatch(pattern, name)), None)


def _reason_by_content(files: ModelFiles, name: str, old_rows: int) -> str | None:
    path = files.file(name)
    if path is None or not is_inside(files.folder, path):
        return "link to a folder, or out of the model's"
    with path.open("rb") as file:
        start = file.read(9)
    if name.endswith(".safetensors"):
        from safetensors import safe_open

        with library_errors(f"cannot read {name}"), safe_open(path, "numpy") as saved:
            shapes = [saved.get_slice(key).get_shape() for key in saved.keys()]  # noqa: SIM118
        return _WEIGHTS if any(old_rows in shape for shape in shapes) else None
    if start.startswith((b"#!", b"\x7fELF")):
        return _CODE
    if re.match(rb"\x80[\x02-\x05]", start):
        return _PICKLE
    if start.startswith(b"PK\x03\x04"):  # torch.save writes a zip file around its pickle
        with library_errors(f"cannot read {name}"), zipfile.ZipFile(path) as archive:
            return _PICKLE if any(n.endswith(".pkl") for n in archive.namelist()) else None
    return None


def _module_folders(files: ModelFiles) -> set[str]:
    path = files.file(_MODULES)
    listed = JsonText(path).data if path else []
    entries = listed if isinstance(listed, list) else []
    return {
        str(entry["path"]) for entry in entries if isinstance(entry, dict) and entry.get("path")
    }


def _require_module_weights(modules: set[str], copied: list[str], reasons: dict[str, str]) -> None:
    """sentence-transformers cannot load a model without the weights of one of its modules."""
    complete = {name.partition("/")[0] for name in copied if name.endswith(".safetensors")}
    for name, reason in reasons.items():
        if name.partition("/")[0] in modules - complete and reason in (_PICKLE, _WEIGHTS):
            raise TokbuildError.of(
                f"{_MODULES} needs `{name}`, which cannot be copied: {reason}",
                "if you trust the model, load it in sentence-transformers and save it again, "
                "which writes safetensors"
                if reason == _PICKLE
                else "a module with a row for each token cannot be adapted",
            )
