"""Repairing a tokenizer so that it loads, with as many ids unchanged as possible."""

from collections.abc import Iterator
from itertools import count

from tokbuild.diagnostics import quoted
from tokbuild.formats.read.file_faults import describe, holes, spells_any_text
from tokbuild.formats.read.wrapper_config import USUAL_ROLES
from tokbuild.schema import post_processors as post
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import Component, Trait
from tokbuild.schema.models import BPE, BYTE_TOKENS, AnyModel, Merge, Unigram, affixes_of, ids_of
from tokbuild.schema.placeholders import MAX_PLACEHOLDERS, placeholder
from tokbuild.schema.spelling import bare_text
from tokbuild.schema.tokenizer_file import TokenizerFile


def repair(file: TokenizerFile) -> tuple[TokenizerFile, list[str]]:
    """The repaired file, and each change. Quirks stay, so a working tokenizer keeps its ids."""
    return _Repair(file).result()


class _Repair:
    def __init__(self, file: TokenizerFile) -> None:
        self.file = file
        self.changes: list[str] = []
        self.by_id: dict[int, str] = {}
        self.unassigned: dict[str, str] = {}  # tokens without an id yet, and why
        self.known = set(ids_of(file.model))
        self.max_id = len(self.known) + len(file.added_tokens) + MAX_PLACEHOLDERS

    def result(self) -> tuple[TokenizerFile, list[str]]:
        file, model = self.file, self.file.model
        added = {token.content: token for token in file.added_tokens if token.content}
        if len(added) < len(file.added_tokens):
            self.changes.append("remove empty added tokens, and all but the last of repeated ones")
        self._assign_ids(added)
        processor = file.post_processor and self._completed(file.post_processor)
        named = post.tokens_added_by(processor)
        padding = [(file.padding.pad_token, file.padding.pad_id)] if file.padding else []
        unknown = self._unknown(added)
        for token, id in [*named, *padding, *([(unknown, -1)] if unknown else [])]:
            if token not in self.known:
                added[token] = AddedToken(id=0, content=token, special=True)
                self._assign(token, id, "a special token that the file names but lacks", True)
        if isinstance(model, BPE):
            model = model.replace(merges=list(self._merges(model)))
        model = self._numbered(model, unknown)
        ids = ids_of(model)
        stated = [(t.content, t.id) for t in file.added_tokens if t.content] + named + padding
        self.changes += [
            f"refer to {quoted(token)} by its id {ids[token]}, not by {id}"
            for token, id in dict.fromkeys(stated)
            if ids[token] != id and token not in self.unassigned
        ]
        repaired = file.replace(added_tokens=list(added.values()), post_processor=processor)
        return repaired.with_model(model), self.changes

    def _assign_ids(self, added: dict[str, AddedToken]) -> None:
        """Of two tokens with one id, an added token keeps it, and else the one written first."""
        model = self.file.model
        if isinstance(model, Unigram):
            self.by_id = dict(enumerate(piece for piece, _ in model.vocab))
        else:
            for token in sorted(model.vocab, key=lambda token: token not in added):
                self._assign(
                    token, model.vocab[token], f"it could not keep id {model.vocab[token]}"
                )
        for token, entry in added.items():
            if token not in self.known:
                self._assign(token, entry.id, f"it could not keep id {entry.id}")
                if token not in self.unassigned and entry.id not in range(len(self.by_id)):
                    self.changes.append(f"pin the added token {quoted(token)} at id {entry.id}")

    def _assign(self, token: str, id: int, reason: str, is_new: bool = False) -> None:
        self.known.add(token)
        if id in self.by_id or not 0 <= id <= self.max_id:
            self.unassigned[token] = reason
            return
        self.by_id[id] = token
        if is_new:
            self.changes.append(f"give {quoted(token)} the id {id}: {reason}")

    def _unknown(self, added: dict[str, AddedToken]) -> str | None:
        """The model's unknown token; a model that would drop or fail on text is given one."""
        model = self.file.model
        if (unknown := model.unk_token) is None:
            is_bytes = isinstance(model, BPE) and self.file.has(Trait.RESPELLS_BYTES)
            if getattr(model, "unk_id", None) is None and (is_bytes or spells_any_text(self.file)):
                return None
            unknown = next((t for t in USUAL_ROLES["unk"] if t in self.known), "[UNK]")
            self.changes.append(f"make {quoted(unknown)} the model's unknown token")
        elif unknown in added and unknown not in ids_of(model):
            self.changes.append(f"copy the unknown token {quoted(unknown)} into the vocabulary")
        return unknown

    def _merges(self, model: BPE) -> Iterator[Merge]:
        """A missing product or character is added; a merge whose part nothing makes is removed."""
        prefix, suffix = affixes_of(model)
        blocked: dict[str, list[Merge]] = {}
        valid: set[Merge] = set()
        queue = [merge for merge in reversed(model.merges) if merge[1].startswith(prefix)]
        while queue:
            merge = queue.pop()
            lacking = [part for part in merge if part not in self.known]
            if longer := [part for part in lacking if len(bare_text(part, prefix, suffix)) != 1]:
                blocked.setdefault(longer[0], []).append(merge)
                continue
            valid.add(merge)
            for token in (*lacking, model.product(*merge)):
                if token not in self.known:
                    self._assign(token, -1, f"the merge `{' '.join(merge)}` needs it")
                    queue += blocked.pop(token, [])
        last = {merge: rank for rank, merge in enumerate(model.merges)}
        for rank, merge in enumerate(model.merges):
            if merge not in valid:
                self.changes.append(f"remove the merge `{' '.join(merge)}`, which can never apply")
            elif last[merge] != rank:
                self.changes.append(f"remove the merge `{' '.join(merge)}` where it comes first")
            else:
                yield merge

    def _numbered(self, model: AnyModel, unknown: str | None) -> AnyModel:
        """Tokens without an id fill the holes first; placeholders fill those that are left."""
        free = (id for id in count() if id not in self.by_id)
        for token, reason in self.unassigned.items():
            self.by_id[id := next(free)] = token
            self.changes.append(f"give {quoted(token)} the id {id}: {reason}")
        for hole in holes(self.by_id):
            self.changes.append(f"fill {describe(hole)} with placeholders, so that later ids stay")
            self.by_id |= {id: placeholder(id, self.known) for id in hole}
        tokens = [self.by_id[id] for id in range(len(self.by_id))]
        ids = {token: id for id, token in enumerate(tokens)}
        if not isinstance(model, Unigram):
            return model.replace(vocab=ids, unk_token=unknown)
        lowest = min((score for t, score in model.vocab if t not in BYTE_TOKENS), default=0.0)
        pieces = model.vocab + [(token, lowest) for token in tokens[len(model.vocab) :]]
        return model.replace(vocab=pieces, unk_id=None if unknown is None else ids[unknown])

    def _completed(self, step: Component) -> Component:
        """The post-processor with an entry, and an id, for each token that a template uses."""
        if isinstance(step, post.Sequence):
            return step.replace(processors=list(map(self._completed, step.processors)))
        if not isinstance(step, post.TemplateProcessing):
            return step
        entries, single = dict(step.special_tokens), list(step.single)
        for index, piece in enumerate(step.single + step.pair):
            if isinstance(piece, post.TokenPiece):
                if (name := piece.SpecialToken.id) not in entries:
                    entries[name] = post.TemplateToken(id=name, ids=[], tokens=[name])
            elif index < len(single) and piece.Sequence.id == "B":
                single[index] = post.TextPiece(Sequence=piece.Sequence.replace(id="A"))
                self.changes.append("write `A` for `B` in the template for a single text")
        for name, entry in entries.items():
            if len(entry.ids) != len(entry.tokens):
                ids = self.file.token_ids()
                entries[name] = entry.replace(ids=[ids.get(token, -1) for token in entry.tokens])
                self.changes.append(f"list {quoted(name)} with its ids in the template")
        return step.replace(single=single, special_tokens=entries)
