"""A Unigram or a BPE on characters as a SentencePiece model."""

from collections.abc import Iterator
from pathlib import Path

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.formats.export import piece_list
from tokbuild.formats.export.checked import Conversion, LoadedExport, framing_left_out
from tokbuild.formats.export.control_tokens import CONTROL_TOKENS_LEFT_OUT, encode_between
from tokbuild.formats.export.normalization_table import normalization_table
from tokbuild.formats.export.obstacles import Limit, Obstacle
from tokbuild.formats.export.piece_pipeline import NEAREST_SPACING, PiecePipeline
from tokbuild.schema.component import Trait
from tokbuild.schema.models import BPE, Unigram, falls_back_to_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition


def obstacles(definition: Definition) -> Iterator[Obstacle | Limit]:
    file, model = definition.file, definition.file.model
    if not isinstance(model, BPE | Unigram):
        reason = f"it runs BPE and Unigram, and this is a {model.type} model"
        yield Obstacle(reason, f"use `model: Unigram`, {NEAREST_SPACING}", ("model",))
        return
    if file.has(Trait.RESPELLS_BYTES):
        nearest = f"use `model: {{type: {model.type}, byte_fallback: true}}`, {NEAREST_SPACING}"
        yield Obstacle("it works on characters, and this on bytes", nearest, ("pre_tokenizer",))
        return
    pipeline = _pipeline(file)
    yield from pipeline.obstacles
    if model.unk_token is None and (model.vocab or "unk" not in definition.wrapper.roles):
        nearest = "add `unk: <unk>` to `special_tokens`"
        yield Obstacle("it needs an unknown token, even if it uses none", nearest, ("model",))
    if isinstance(model, BPE) and not (model.byte_fallback or model.fuse_unk):
        reason = "it gives one unknown token for a run of unknown characters, and this one for each"
        yield Obstacle(
            reason, "set the model's `fuse_unk: true` or `byte_fallback: true`", ("model",)
        )
    plain = [token.content for token in file.added_tokens if not token.special]
    if plain and not _finds_added_tokens(pipeline):
        reason = f"it treats spaces around the added {quoted(plain[0])} as within any other text"
        nearest = "make it a special token, or use Metaspace alone with `prepend_scheme: never`"
        yield Obstacle(reason, nearest, ("added_tokens",), "cutting the text at added tokens")
    yield from piece_list.vocabulary_obstacles(file)


def convert(definition: Definition, out: Path) -> Conversion:
    from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

    file, pipeline = definition.file, _pipeline(definition.file)
    types, ids = piece_list.piece_types(file), file.token_ids()
    proto = sentencepiece_model_pb2.ModelProto(
        pieces=[
            {"piece": piece, "type": kind, "score": score}
            for (piece, kind), score in zip(
                types.items(), piece_list.piece_scores(file), strict=True
            )
        ],
        trainer_spec={
            "model_type": file.model.type.upper(),
            "vocab_size": len(types),
            "byte_fallback": falls_back_to_bytes(file.model),
        },
        normalizer_spec={
            "name": "user_defined" if pipeline.rewrites else "identity",
            "precompiled_charsmap": normalization_table(pipeline.rewrites),
            **pipeline.spacing._asdict(),
        },
    )
    roles = {**definition.wrapper.roles, "unk": file.model.unk_token}
    for role in ("unk", "bos", "eos", "pad"):
        token = roles.get(role)
        setattr(proto.trainer_spec, f"{role}_id", ids[token] if token else -1)
        setattr(proto.trainer_spec, f"{role}_piece", token or f"<no {role}>")
    written = proto.SerializeToString()
    controls = [
        t.content for t in file.added_tokens if t.special or not _finds_added_tokens(pipeline)
    ]

    def encode(texts: list[str]) -> list[list[int]]:
        with library_errors("sentencepiece cannot load the export"):
            runtime = SentencePieceProcessor(model_proto=written)
        return encode_between({c: runtime.piece_to_id(c) for c in controls}, runtime.encode, texts)

    left_out = [CONTROL_TOKENS_LEFT_OUT, *framing_left_out(file)]
    return Conversion({out: written}, LoadedExport(pipeline.reference, encode), left_out)


def _pipeline(file: TokenizerFile) -> PiecePipeline:
    return PiecePipeline(file, has_table=True, has_user_defined=True)


def _finds_added_tokens(pipeline: PiecePipeline) -> bool:
    """The library treats the text on each side of an added token as a text of its own."""
    return not (pipeline.spacing.add_dummy_prefix or pipeline.spacing.remove_extra_whitespaces)
