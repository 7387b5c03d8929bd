"""No verdict is contradicted by what the two tokenizers do."""

import random
from collections import Counter

import pytest
from transformers import PreTrainedTokenizerFast

from tests.review.samples import byte_bpe, file_of
from tokbuild.review.difference import diff_tokenizers
from tokbuild.schema import normalizers
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.models import BPE, Unigram, WordPiece
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition, Wrapper
from tokbuild.verify.measurement import Sample

NO_SAMPLE = Sample("", {})  # so that the verdict must follow from the files
SPECIAL = ["<unk>", "<s>", "<|reserved_0|>"]
TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"


def verdict(old, new, sample=NO_SAMPLE):
    return diff_tokenizers(Definition(old), Definition(new), sample).verdict


def word(rng):
    return "".join(rng.choices("abcd", k=rng.randint(1, 4)))


def any_tokenizer(rng):
    """Vocabularies are drawn, not trained, so that they have the gaps that foreign files have."""
    letters = [*SPECIAL, *rng.sample("abcd", rng.choice([3, 4, 4]))]
    kind = rng.choice([BPE, Unigram, WordPiece])
    if kind is BPE:
        tokens, merges = letters, []
        for _ in range(6):
            merges.append((rng.choice(tokens[3:]), rng.choice(tokens[3:])))
            tokens = list(dict.fromkeys([*tokens, "".join(merges[-1])]))
        model = BPE(vocab=numbered(tokens), merges=merges[: rng.randint(3, 6)], unk_token="<unk>")
    elif kind is Unigram:
        pieces = dict.fromkeys([*letters, *(word(rng) for _ in range(8))])
        model = Unigram(vocab=[(piece, -rng.uniform(1, 40)) for piece in pieces], unk_id=0)
    else:
        pieces = [*letters[rng.choice([3, 5]) :], *(word(rng)[:2] for _ in range(9))]
        inner = [f"##{piece}" for piece in pieces]
        model = WordPiece(vocab=numbered([*letters, *inner]), unk_token="<unk>")
    added = [AddedToken(id=0, content=content, special=True) for content in SPECIAL]
    split = {"type": "WhitespaceSplit"}
    file = TokenizerFile.model_validate({"model": {"type": "BPE"}, "pre_tokenizer": split})
    wrapper = Wrapper(roles={"bos": "<s>"}, chat_template=rng.choice([TEMPLATE, None]))
    return Definition(file.replace(added_tokens=added).with_model(model), wrapper)


def numbered(tokens):
    return {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}


def edit_model(model, rng):
    if isinstance(model, Unigram):
        piece, score = word(rng), -rng.uniform(1, 90)
        return model.replace(vocab=list((dict(model.vocab) | {piece: score}).items()))
    if isinstance(model, WordPiece):
        return model.replace(vocab=numbered([*model.vocab, rng.choice(["", "##"]) + word(rng)]))
    pair = tuple(rng.choices([token for token in model.vocab if token.isalpha()], k=2))
    merges = rng.choice([[*model.merges, pair]] * 4 + [[pair, *model.merges], model.merges[:-1]])
    return rng.choice(
        [model.replace(vocab=numbered([*model.vocab, "".join(pair)]), merges=merges)] * 4
        + [model.replace(ignore_merges=True), model.replace(fuse_unk=True)]
    )


def edited(definition, rng):
    file, wrapper = definition.file, definition.wrapper
    match rng.choice(["model"] * 5 + ["added", "renamed", "step", "wrapper", "wrapper", "nothing"]):
        case "model":
            file = file.with_model(edit_model(file.model, rng))
        case "added":
            content = rng.choice([word(rng), "a<s", "<s>b"])
            token = AddedToken(id=0, content=content, single_word=rng.random() < 0.5)
            if all(content != other.content for other in file.added_tokens):
                file = file.replace(added_tokens=[*file.added_tokens, token]).with_model(file.model)
        case "renamed":
            text = file.to_json().replace(rng.choice(SPECIAL[1:]), f"<{rng.random()}>")
            file = TokenizerFile.model_validate_json(text)
        case "step":
            file = file.replace(
                normalizer=normalizers.Sequence.of([]) if rng.random() < 0.5 else LOWER
            )
        case "wrapper":
            changes = [
                {"roles": wrapper.roles | {rng.choice(["eos", "pad"]): "<unk>"}},
                {"chat_template": rng.choice([TEMPLATE, {"default": TEMPLATE}, TEMPLATE + "a"])},
                {"split_special_tokens": True},
                {"padding_side": "left"},
            ]
            wrapper = wrapper.replace(**rng.choice(changes))
    return Definition(file, wrapper)


LOWER = TokenizerFile.model_validate(
    {"model": {"type": "BPE"}, "normalizer": {"type": "Lowercase"}}
).normalizer


def behaviour(definition, texts):
    """The ids and the decoded text of each text, and then of a chat."""
    config = definition.config()
    config["chat_template"] = definition.wrapper.chat_template
    loaded = PreTrainedTokenizerFast(tokenizer_object=definition.file.runtime(), **config)
    ids = loaded(texts).input_ids
    if loaded.chat_template:
        ids.append(loaded.apply_chat_template([{"role": "user", "content": "ab"}])["input_ids"])
    return ids, loaded.backend_tokenizer.decode_batch(ids, skip_special_tokens=False)


def test_random_edits():
    rng, verdicts = random.Random(3), Counter()
    texts = [word(rng) + word(rng) for _ in range(150)] + ["A", "a<s>b", "ba<s>", "<s>ba", *SPECIAL]
    for _ in range(600):
        old = new = any_tokenizer(rng)
        for _ in range(rng.choice([1, 1, 2])):
            new = edited(new, rng)
        found = diff_tokenizers(old, new, NO_SAMPLE)
        verdicts[found.verdict] += 1
        if found.verdict == "breaking":
            continue
        before, after = behaviour(old, texts), behaviour(new, texts)
        if found.verdict == "identical":
            assert before == after
            continue
        old_ids, new_ids = old.file.token_ids(), new.file.token_ids()
        only_new = {id_ for token, id_ in new_ids.items() if token not in old_ids}
        for was, now in zip(before[0], after[0], strict=False):  # the chat may be new
            assert was == now or not only_new.isdisjoint(now) or 2 in {*was} & only_new, (old, new)
    assert min(verdicts.values()) > 50


def test_merges_that_make_old_tokens_are_breaking():
    whole = file_of(byte_bpe())
    cut = whole.replace(model=whole.model.replace(merges=whole.model.merges[:10]))
    assert verdict(cut, whole) == verdict(whole, cut) == "breaking"


def test_a_new_word_piece_is_additive_unless_it_can_lead_into_a_dead_end():
    for inner, expected in ((["##b", "##c"], "additive"), (["##b"], "breaking")):
        vocab = ["?", "a", "##bc", *inner]
        old, new = (
            TokenizerFile(model=WordPiece(vocab=numbered(tokens), unk_token="?"))
            for tokens in (vocab, [*vocab, "ab"])
        )
        assert (new.runtime().encode("abc").tokens == ["?"]) == (expected == "breaking")
        assert verdict(old, new) == expected


@pytest.mark.parametrize(
    ("name", "template", "expected"),
    [
        ("<|reserved_0|>", None, "additive"),
        ("<|reserved_0|>", "<|reserved_0|>", "breaking"),
        ("<|fim_prefix|>", None, "breaking"),
    ],
)
def test_only_a_reserved_slot_may_be_renamed(name, template, expected):
    old, new = (
        Definition(file_of(byte_bpe(special=[token])), Wrapper(chat_template=template))
        for token in (name, "<think>")
    )
    assert diff_tokenizers(old, new, NO_SAMPLE).verdict == expected


def test_a_sample_that_contradicts_the_files_has_the_last_word(monkeypatch):
    monkeypatch.setattr("tokbuild.review.difference.reasons_to_break", lambda *_: [])
    old, new = (
        file_of(byte_bpe(size, special=names)) for size, names in ((300, "xy"), (305, "yx"))
    )
    assert verdict(old, new) == "additive"
    assert verdict(old, new, Sample("", {"text": ["x"]})) == "breaking"
