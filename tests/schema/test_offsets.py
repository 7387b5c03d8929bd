import pytest

from tests.bases import KINDS, base_file, lines
from tokbuild.schema.normalizers import Lowercase
from tokbuild.schema.offsets import wrong_spans
from tokbuild.schema.pre_tokenizers import ByteLevel

TEXTS = ["The café  isn't here", "ΟΔΟΣ cafe\u0301 字 😀", *lines("english", 20)]


def wrong(file):
    return list(wrong_spans(file, file.runtime(), TEXTS))


@pytest.mark.parametrize("kind", KINDS)
def test_the_librarys_own_tokenizers_have_right_spans(kind):
    assert wrong(base_file(kind)) == []


@pytest.mark.parametrize("normalizer", [None, Lowercase()])
def test_a_first_word_that_is_trimmed_into_is_found(normalizer):
    prefixing = ByteLevel(add_prefix_space=True)
    file = base_file("byte_level").replace(normalizer=normalizer, pre_tokenizer=prefixing)
    assert wrong(file.replace(post_processor=prefixing)) == []
    assert wrong(file.replace(post_processor=ByteLevel()))[0].startswith('in "The café')


def test_spans_that_a_dropped_character_shifts_are_found():
    file = base_file("affixed")
    file = file.replace(model=file.model.replace(unk_token=None))
    assert list(wrong_spans(file, file.runtime(), ["ΩΩthe"]))
