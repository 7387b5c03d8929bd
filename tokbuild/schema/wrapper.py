"""tokenizer_config.json, written so that transformers 4.57 and 5 load it alike."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field

from tokbuild.schema.component import Strict
from tokbuild.schema.pre_tokenizers import ByteLevel
from tokbuild.schema.tokenizer_file import TokenizerFile

Role = Literal["unk", "bos", "eos", "pad", "sep", "cls", "mask"]
ROLES: tuple[Role, ...] = get_args(Role)


class WrapperOptions(Strict):
    """Settings of the transformers wrapper."""

    model_max_length: int | None = Field(
        None, ge=1, description="The length that `truncation=True` cuts to."
    )
    model_input_names: list[Literal["input_ids", "token_type_ids", "attention_mask"]] = Field(
        ["input_ids", "attention_mask"],
        description="What a call returns. `token_type_ids` is added for BERT-style templates.",
    )
    padding_side: Literal["left", "right"] = Field("right", description="The end that is filled.")
    truncation_side: Literal["left", "right"] = Field("right", description="The end that is cut.")
    chat_template: str | dict[str, str] | None = Field(
        None, description="A Jinja template for chats, or several by name."
    )
    split_special_tokens: bool = Field(
        False, description="Encode `<s>` in a text as plain text, not as that special token."
    )
    clean_up_tokenization_spaces: bool = Field(
        False, description="Drop spaces before punctuation when decoding. Not for BPE."
    )


class Wrapper(WrapperOptions):
    """The options, and the special token that plays each role."""

    roles: dict[Role, str] = Field(default_factory=dict)
    named_tokens: dict[str, str] = Field(default_factory=dict)  # a model's own, as `eot_token`


@dataclass(frozen=True)
class Definition:
    """A whole tokenizer: the content of tokenizer.json and of tokenizer_config.json."""

    file: TokenizerFile
    wrapper: Wrapper = field(default_factory=Wrapper)

    def template_variables(self) -> dict[str, str]:
        """The special tokens that a chat template can write by name, as `{{ eos_token }}`."""
        roles = {f"{role}_token": token for role, token in self.wrapper.roles.items()}
        return roles | self.wrapper.named_tokens

    def config(self) -> dict[str, Any]:
        roles, first_step = self.wrapper.roles, self.file.pre_tokenizer
        specials = [token.content for token in self.file.added_tokens if token.special]
        options = self.wrapper.model_dump(exclude={"roles", "named_tokens"}, exclude_none=True)
        if not self.wrapper.split_special_tokens:
            del options["split_special_tokens"]
        if named := self.wrapper.named_tokens:
            options["extra_special_tokens"] = dict(sorted(named.items()))
        if isinstance(templates := self.wrapper.chat_template, dict):
            options["chat_template"] = [{"name": n, "template": t} for n, t in templates.items()]
        return {
            # A model's own class would rebuild the pipeline and ignore the file's.
            "tokenizer_class": "PreTrainedTokenizerFast",
            **{f"{role}_token": roles[role] for role in ROLES if role in roles},
            "additional_special_tokens": [t for t in specials if t not in roles.values()],
            # Release 4 overwrites a top-level ByteLevel's setting with this one.
            "add_prefix_space": isinstance(first_step, ByteLevel) and first_step.add_prefix_space,
            "clean_up_tokenization_spaces": False,
            **options,
        }

    def files(self) -> dict[str, str]:
        """The two files that `AutoTokenizer.from_pretrained` needs, by name."""
        config = json.dumps(self.config(), ensure_ascii=False, indent=2) + "\n"
        return {"tokenizer.json": self._json, "tokenizer_config.json": config}

    def write(self, folder: Path) -> None:
        for name, text in self.files().items():
            (folder / name).write_bytes(text.encode())

    @cached_property
    def _json(self) -> str:
        return self.file.to_json()
