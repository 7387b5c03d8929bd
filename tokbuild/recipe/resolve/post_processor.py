"""A recipe's post-processor as a schema component. Tokens are named here; ids come later."""

import re
from collections.abc import Collection, Iterator, Mapping

from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting, nearest, refuse
from tokbuild.recipe import steps
from tokbuild.schema import post_processors
from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.offsets import adds_trimmed_space, trims_offsets
from tokbuild.schema.post_processors import (
    NamedSlot,
    Piece,
    TemplateToken,
    TextPiece,
    TextSlot,
    TokenPiece,
)
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Role

_OPENING: tuple[Role, ...] = ("bos", "cls")
_CLOSING: tuple[Role, ...] = ("eos", "sep")


def resolve_post_processor(
    written: list[steps.PostProcessor] | None, declared: Collection[str], roles: Mapping[Role, str]
) -> Component | None:
    resolved: list[Component] = []
    faults: list[Diagnostic] = []
    for index, step in enumerate(steps.flatten(written)):
        with collecting(faults, under=("post_processor", index)):
            if isinstance(step, steps.TemplateProcessing):
                step = _template(step, declared)
            elif isinstance(step, steps.BertProcessing | steps.RobertaProcessing):
                step = _bert_style(step, declared, roles)
            resolved.append(step)
    refuse(faults)
    return post_processors.Sequence.of(resolved)


def following_roles(
    processor: Component | None, old: Mapping[Role, str], new: Mapping[Role, str]
) -> Component | None:
    """A base's post-processor, writing the token that now has each role: `$A </s>` -> `$A <stop>`.

    One token may be both `bos` and `eos`, so its place decides which it is.
    """

    def current(token: str, is_before: bool, is_outermost: bool = True) -> str:
        near, far = (_OPENING, _CLOSING) if is_before else (_CLOSING, _OPENING)
        held = [r for r in near if old.get(r) == token] or [r for r in far if old.get(r) == token]
        if is_outermost and token not in (*old.values(), *new.values()):
            held = [role for role in near if role not in old]  # a base that names no roles
        return next((new[role] for role in held if new.get(role, token) != token), token)

    def renamed(step: post_processors.TemplateProcessing, pieces: list[Piece]) -> Iterator[Piece]:
        texts = [at for at, piece in enumerate(pieces) if isinstance(piece, TextPiece)]
        ends = [
            p.SpecialToken.id
            for p in step.single[:1] + step.single[-1:]
            if isinstance(p, TokenPiece)
        ]
        for at, piece in enumerate(pieces):
            if isinstance(piece, TokenPiece):
                slot = piece.SpecialToken
                opens = at < min(texts, default=0) or (at + 1 in texts and at - 1 not in texts)
                if step.special_tokens[slot.id].tokens == [slot.id]:
                    token = current(slot.id, opens, slot.id in ends)
                    piece = TokenPiece(SpecialToken=slot.replace(id=token))
            yield piece

    def follow(step: Component) -> Component:
        if isinstance(step, post_processors.BertProcessing | post_processors.RobertaProcessing):
            cls, sep = current(step.cls[0], True), current(step.sep[0], False)
            return step.replace(cls=(cls, step.cls[1]), sep=(sep, step.sep[1]))
        if not isinstance(step, post_processors.TemplateProcessing):
            return step
        single, pair = list(renamed(step, step.single)), list(renamed(step, step.pair))
        if (single, pair) == (step.single, step.pair):
            return step
        named = {
            name: step.special_tokens.get(name) or TemplateToken(id=name, ids=[0], tokens=[name])
            for name in sorted(
                p.SpecialToken.id for p in single + pair if isinstance(p, TokenPiece)
            )
        }
        return step.replace(single=single, pair=pair, special_tokens=named)

    return _changed(processor, list(map(follow, steps_of(processor))))


def with_offsets_kept(file: TokenizerFile, is_inherited: bool) -> Component | None:
    """The post-processor, set so that trimming takes only real spaces off a span, and only once."""
    fitted: list[Component] = []
    for step in steps_of(file.post_processor):
        implied = {}
        if trims_offsets(step) and any(map(trims_offsets, fitted)):
            implied = {"trim_offsets": False}
        elif trims_offsets(step) and adds_trimmed_space(file):
            implied = {"add_prefix_space": True}
        is_open = is_inherited or not any(map(step.spells_out, implied))
        fitted.append(step.replace(**implied) if is_open else step)
    return _changed(file.post_processor, fitted)


def _changed(processor: Component | None, parts: list[Component]) -> Component | None:
    """An unchanged post-processor keeps its nesting, and so its bytes."""
    return processor if parts == steps_of(processor) else post_processors.Sequence.of(parts)


def undeclared(token: str, declared: Collection[str], key: Key) -> Diagnostic:
    match = nearest(token, declared)
    help = f"did you mean `{match}`? If not, " if match else ""
    help += "list it under `special_tokens`"
    return Diagnostic(f"`{token}` is not a declared token", help, key)


def _template(step: steps.TemplateProcessing, declared: Collection[str]) -> Component:
    single = _pieces(step.single, declared)
    pair = _pieces(step.pair, declared) if step.pair else single + _as_second_text(single)
    faults: list[Diagnostic] = []
    named: dict[str, TemplateToken] = {}
    for field, pieces, texts in (("single", single, "A"), ("pair", pair, "AB")):
        if field == "pair" and faults and not step.pair:
            break
        if "".join(p.Sequence.id for p in pieces if isinstance(p, TextPiece)) != texts:
            wanted = " and then ".join(f"`${text}`" for text in texts)
            message = f"`{field}` must hold {wanted}, exactly once, or text is lost or repeated"
            faults.append(
                Diagnostic(message, "separate the pieces by spaces: `<s> $A </s>`", (field,))
            )
            continue
        for name in (piece.SpecialToken.id for piece in pieces if isinstance(piece, TokenPiece)):
            if name not in named:
                tokens = step.special_tokens[name].tokens if name in step.special_tokens else [name]
                faults += [undeclared(t, declared, (field,)) for t in tokens if t not in declared]
                named[name] = TemplateToken(id=name, ids=[0] * len(tokens), tokens=tokens)
    refuse(faults)
    by_name = dict(sorted(named.items()))
    return post_processors.TemplateProcessing(single=single, pair=pair, special_tokens=by_name)


def _pieces(template: steps.TemplateText, declared: Collection[str]) -> list[Piece]:
    parts = template.split() if isinstance(template, str) else template
    return [_piece(part, declared) if isinstance(part, str) else part for part in parts]


def _piece(text: str, declared: Collection[str]) -> Piece:
    """One piece in the library's notation: `<s>`, `$A`, `$B:1`, or `$1` for `$A:1`."""
    name, type_id = text, 0
    if text not in declared and (suffixed := re.fullmatch(r"(.+):([0-9]{1,9})", text)):
        name, type_id = suffixed[1], int(suffixed[2])
    if name not in declared and (slot := re.fullmatch(r"\$(?:[Aa]?|([Bb])|([0-9]{1,9}))", name)):
        type_id = int(slot[2] or type_id)
        return TextPiece(Sequence=TextSlot(id="B" if slot[1] else "A", type_id=type_id))
    return TokenPiece(SpecialToken=NamedSlot(id=name, type_id=type_id))


def _as_second_text(single: list[Piece]) -> list[Piece]:
    return [
        TextPiece(Sequence=TextSlot(id="B", type_id=1))
        if isinstance(piece, TextPiece)
        else TokenPiece(SpecialToken=piece.SpecialToken.replace(type_id=1))
        for piece in single
    ]


def _bert_style(
    step: steps.BertProcessing | steps.RobertaProcessing,
    declared: Collection[str],
    roles: Mapping[Role, str],
) -> Component:
    def look_up(role: Role, fallback: Role) -> tuple[str, int]:
        given = getattr(step, role) or roles.get(role) or roles.get(fallback)
        if not given:
            message = f"{step.type} needs a `{role}` token"
            raise TokbuildError.of(message, f"set `special_tokens.{role}`", ("type",))
        token = given if isinstance(given, str) else given[0]
        if token not in declared:
            raise TokbuildError(undeclared(token, declared, (role,)))
        return token, 0

    fields = step.model_dump(exclude_unset=True) | {
        "sep": look_up("sep", "eos"),
        "cls": look_up("cls", "bos"),
    }
    if isinstance(step, steps.BertProcessing):
        return post_processors.BertProcessing.model_validate(fields)
    return post_processors.RobertaProcessing.model_validate(fields)
