"""A tokenizer as a GGUF file with no weights, for llama.cpp."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild.diagnostics import quoted
from tokbuild.formats.export import byte_level, llama_cpp, piece_list
from tokbuild.formats.export.checked import Conversion, Encode, LoadedExport, compare_ids
from tokbuild.formats.export.normalization_table import normalization_table
from tokbuild.formats.export.obstacles import Limit, Obstacle, merge_obstacles, no_place_for
from tokbuild.formats.export.piece_pipeline import MARKER, NEAREST_SPACING, PiecePipeline
from tokbuild.schema.component import Trait, steps_of
from tokbuild.schema.models import BPE, Unigram
from tokbuild.schema.post_processors import TemplateProcessing, TokenPiece, tokens_added_by
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition

if TYPE_CHECKING:
    from gguf import GGUFWriter


def obstacles(definition: Definition) -> Iterator[Obstacle | Limit]:
    file, model = definition.file, definition.file.model
    if byte_level.is_byte_level_bpe(file):
        yield from _byte_level_obstacles(file)
    elif isinstance(model, BPE | Unigram) and not file.has(Trait.RESPELLS_BYTES):
        yield from _piece_obstacles(file)
    else:
        reason = {
            "WordPiece": "its WordPiece has a normalizer and a pre-tokenizer of its own",
            "Unigram": "its Unigram works on characters, and this on bytes",
        }.get(model.type, f"it has no {model.type} model")
        nearest = f"use `model: BPE` and {byte_level.nearest_pre_tokenizer(file)}"
        yield Obstacle(reason, nearest, ("model",))
        return
    if _added_roles(definition) is None:
        added = ", ".join(map(quoted, dict(tokens_added_by(file.post_processor))))
        nearest = "let the template add only the `bos` token before a text, and `eos` after it"
        yield no_place_for(f"the template, which adds {added}", nearest, ("post_processor",))


def convert(definition: Definition, out: Path) -> Conversion:
    from gguf import GGUFWriter

    with tempfile.TemporaryDirectory() as folder:
        writer = GGUFWriter(path := Path(folder, "vocab.gguf"), arch="llama")
        add_tokenizer(writer, definition)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        written = path.read_bytes()

    def encode(texts: list[str]) -> list[list[int]]:
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, "vocab.gguf")).write_bytes(written)
            return llama_cpp.llama_tokenize(copy, texts)

    return Conversion({out: written}, _comparison(definition.file, encode))


def compare_gguf(path: Path, definition: Definition, texts: Sequence[str] = ()) -> str | None:
    """Compare ids in any GGUF, a whole model too. None if llama.cpp is not installed."""
    loaded = _comparison(definition.file, partial(llama_cpp.llama_tokenize, path))
    return f"same ids on {compare_ids('gguf', loaded, texts):,} texts" if loaded else None


def add_tokenizer(writer: "GGUFWriter", definition: Definition, size: int | None = None) -> None:
    """Write every `tokenizer.*` key. `size` fills the vocabulary up to an embedding's rows."""
    file, model = definition.file, definition.file.model
    types = piece_list.piece_types(file)
    spare = range(len(types), size or 0)
    writer.add_token_list([*types, *(f"[PAD{id_}]" for id_ in spare)])
    writer.add_token_types(
        [*map(int, types.values()), *[int(piece_list.PieceType.UNUSED)] * len(spare)]
    )
    if isinstance(model, BPE) and (name := llama_cpp.pre_tokenizer_name(file)):
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(name)
        # The `gguf` package writes no empty list, and llama.cpp needs one. No text is spelled " ".
        writer.add_token_merges(list(map(" ".join, model.merges)) or ["   "])
    else:
        pipeline = _pipeline(file)
        writer.add_tokenizer_model("llama" if isinstance(model, BPE) else "t5")
        writer.add_tokenizer_pre("default")
        writer.add_token_scores([*piece_list.piece_scores(file), *[0.0] * len(spare)])
        writer.add_add_space_prefix(pipeline.spacing.add_dummy_prefix)
        writer.add_remove_extra_whitespaces(pipeline.spacing.remove_extra_whitespaces)
        if table := normalization_table(pipeline.rewrites):
            writer.add_precompiled_charsmap(table)
    _add_special_tokens(writer, definition)
    _add_chat_templates(writer, definition)


def _byte_level_obstacles(file: TokenizerFile) -> Iterator[Obstacle | Limit]:
    name = llama_cpp.pre_tokenizer_name(file)
    if name is None:
        reason = "it has only built-in patterns, and none of them cuts text exactly as this does"
        yield byte_level.splitting_obstacle(file, reason)
    yield from byte_level.byte_level_obstacles(file)
    if (missing := byte_level.missing_bytes(file)) and file.model.unk_token:
        yield Obstacle(f"it drops the {missing} bytes that have no token, and this does not")
    elif missing:  # both drop them, but only the library then merges across the gap
        yield Limit(f"a byte that has no token (it lacks {missing})")
    if name:
        yield from merge_obstacles(file, name == llama_cpp.WHOLE_WORD_NAME, joins_any_pair=False)


def _piece_obstacles(file: TokenizerFile) -> Iterator[Obstacle | Limit]:
    pipeline, model = _pipeline(file), file.model
    assert isinstance(model, BPE | Unigram)
    yield from pipeline.obstacles
    is_bpe, (marks_spaces, adds_prefix, collapses) = isinstance(model, BPE), pipeline.spacing
    if model.byte_fallback != is_bpe:
        reason = (
            f"its {model.type} on characters {'always' if is_bpe else 'never'} falls back to bytes"
        )
        yield Obstacle(
            reason, f"set the model's `byte_fallback: {str(is_bpe).lower()}`", ("model",)
        )
    if not marks_spaces or (is_bpe and (collapses or pipeline.rewrites)):
        reason = f"its {model.type} writes each space as {MARKER}, and this does not"
        yield Obstacle(reason, f"use {NEAREST_SPACING}", ("pre_tokenizer",))
    elif not is_bpe and adds_prefix != collapses:
        reason = f"its Unigram puts {MARKER} first only if it also drops surplus spaces"
        nearest = "use `normalizer: Nmt` and "
        nearest += "`pre_tokenizer: [WhitespaceSplit, {type: Metaspace, prepend_scheme: always}]`"
        yield Obstacle(reason, nearest, ("pre_tokenizer",))
    yield from piece_list.vocabulary_obstacles(file)


def _pipeline(file: TokenizerFile) -> PiecePipeline:
    return PiecePipeline(file, has_table=isinstance(file.model, Unigram), has_user_defined=False)


def _comparison(file: TokenizerFile, encode: Encode) -> LoadedExport | None:
    if not llama_cpp.is_installed():
        return None
    is_byte_level = byte_level.is_byte_level_bpe(file)
    reference = (
        byte_level.byte_level_reference(file) if is_byte_level else _pipeline(file).reference
    )
    # Between two special tokens, a text is encoded as it is alone.
    separator = next((token.content for token in file.added_tokens if token.special), "\n")
    return LoadedExport(reference, encode, separator)


def _added_roles(definition: Definition) -> dict[str, str] | None:
    """The tokens around a text as `bos` and `eos`; None if they are more than that, or others."""
    before: list[str] = []
    after: list[str] = []
    for step in steps_of(definition.file.post_processor):
        if isinstance(step, TemplateProcessing):
            side = before
            for piece in step.single:
                if isinstance(piece, TokenPiece):
                    side += step.special_tokens[piece.SpecialToken.id].tokens
                else:
                    side = after
        elif named := tokens_added_by(step):
            before, after = ([token] for token, _ in named)
    added = {role: tokens for role, tokens in (("bos", before), ("eos", after)) if tokens}
    roles = dict[str, str](definition.wrapper.roles.items())
    if any(tokens != [roles.get(role, tokens[0])] for role, tokens in added.items()):
        return None
    return {role: token for role, (token,) in added.items()}


def _add_special_tokens(writer: "GGUFWriter", definition: Definition) -> None:
    added, ids = _added_roles(definition) or {}, definition.file.token_ids()
    roles = dict[str, str](definition.wrapper.roles.items()) | added
    if unknown := definition.file.model.unk_token:
        roles["unk"] = unknown
    if "eos" in roles:  # else llama.cpp would take a fixed id, of some ordinary token, for `bos`
        roles.setdefault("bos", roles["eos"])
    for role in ("bos", "eos", "unk", "sep", "pad", "mask"):
        if roles.get(role) in ids:
            getattr(writer, f"add_{role}_token_id")(ids[roles[role]])
    writer.add_add_bos_token("bos" in added)
    writer.add_add_eos_token("eos" in added)


def _add_chat_templates(writer: "GGUFWriter", definition: Definition) -> None:
    """The `gguf` package would list the names in an order that changes from run to run."""
    templates, tokens = definition.wrapper.chat_template or {}, definition.template_variables()
    by_name = {"default": templates} if isinstance(templates, str) else templates
    named = {
        re.sub("[^A-Za-z0-9]", "_", name): _with_named_tokens(text, tokens)
        for name, text in by_name.items()
    }
    if default := named.pop("default", None):
        writer.add_chat_template(default)
    for name, text in named.items():
        writer.add_string(f"tokenizer.chat_template.{name}", text)
    writer.add_array("tokenizer.chat_templates", list(named))


def _with_named_tokens(template: str, tokens: dict[str, str]) -> str:
    """llama.cpp gives a template only `bos_token` and `eos_token`, so it defines the others."""
    used = set(re.findall(r"\w+", template)) - {"bos_token", "eos_token"}
    definitions = (
        f"{{% set {name} = {json.dumps(token, ensure_ascii=False)} %}}\n"
        for name, token in tokens.items()
        if name in used
    )
    return "".join(definitions) + template
