"""A model's weights on disk: loaded without running its code, and saved with nothing lost."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read.tokenizer_files import MODEL_CONFIG
from tokbuild.transplant.planning.model_files import GENERATION_CONFIG, ModelFiles
from tokbuild.transplant.weights.tensors import Model, generation_config

_WEIGHTS = "model.safetensors"
_INDEX = f"{_WEIGHTS}.index.json"


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    # Saved tensors that the model's class does not use, such as the pooler of BertForMaskedLM.
    unused: dict[str, torch.Tensor]
    # Tensors that the class has and the files lack. They are random, and stay out of the output.
    missing: set[str]


def load_checkpoint(files: ModelFiles) -> Checkpoint:
    from safetensors import safe_open
    from transformers.utils import logging

    logging.disable_progress_bar()  # the command draws its own
    if not isinstance(weight_map := files.json(_INDEX).get("weight_map", {}), dict):
        raise TokbuildError.of(f"`weight_map` in {_INDEX} is no mapping", "save the model again")
    shards = sorted(set(map(str, weight_map.values()))) or [_WEIGHTS]
    files.json(GENERATION_CONFIG)  # transformers would pass over one that is absent or broken
    with progress.stage("Loading the model"):
        paths = [path for name in shards if Path(name).name == name and (path := files.file(name))]
        if len(paths) < len(shards):
            raise TokbuildError.of(
                f"`{files.name}` has no complete {_WEIGHTS}, and pickled weights are never opened",
                "if you trust them, load the model in Python and call `save_pretrained` on it",
            )
        help = (
            "a model that needs its own code can be loaded in Python and given to `tokbuild.adapt`"
        )
        with library_errors(f"cannot load `{files.name}`", help):
            model, outcome = _model_class(files.folder).from_pretrained(
                files.folder,
                dtype="auto",
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            unused: dict[str, torch.Tensor] = {}
            for path in paths:
                with safe_open(path, "pt") as saved:
                    names = set(outcome["unexpected_keys"]).intersection(saved.keys())
                    unused |= {name: saved.get_tensor(name).clone() for name in sorted(names)}
    vars(model.config).pop("tokenizer_class", None)  # it would rebuild the old pipeline
    vars(model.config).pop("auto_map", None)  # it names code, which is not copied
    return Checkpoint(model, unused, set(outcome["missing_keys"]))


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    from transformers import GenerationConfig

    model = checkpoint.model
    state = {k: v for k, v in model.state_dict().items() if k not in checkpoint.missing}
    # `save_pretrained` refuses settings that `from_pretrained` accepts, such as a temperature
    # without sampling, and published models have them.
    if generation := generation_config(model):
        model.generation_config = GenerationConfig()
    with progress.stage("Saving"), library_errors("cannot save the model"):
        model.save_pretrained(folder, state_dict=state | checkpoint.unused)
        if generation:
            generation.to_json_file(folder / GENERATION_CONFIG)
        for weights in folder.glob("*.safetensors"):  # safetensors creates them with mode 600
            shutil.copymode(folder / MODEL_CONFIG, weights)


def _model_class(folder: Path) -> Any:
    """The Auto class that gives the architecture which the model was saved as."""
    import transformers
    from transformers.models.auto import modeling_auto

    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    name = (config.architectures or [None])[0]
    for task, classes in vars(modeling_auto).items():
        if task.startswith("AutoModel") and hasattr(classes, "_model_mapping"):
            known = classes._model_mapping._model_mapping.get(config.model_type, ())
            if name in ([known] if isinstance(known, str) else known):
                return classes
    found = getattr(transformers, str(name), None)
    if isinstance(found, type) and issubclass(found, transformers.PreTrainedModel):
        return found
    raise TokbuildError.of(
        f"`architectures` in the model's config.json is {config.architectures}, "
        "which names no class of transformers",
        "load the model in Python with the class that you use, and give it to `tokbuild.adapt`",
    )
