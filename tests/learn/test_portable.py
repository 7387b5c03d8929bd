from tests.formats.export.pipelines import T5, TEXTS, byte_level, trained


def test_the_bytes_come_in_their_order_and_no_text_is_cut_otherwise():
    plain, portable = (trained(byte_level("qwen35"), key).file.runtime() for key in (False, True))
    assert portable.encode("\0\1A").ids == [2 + 0, 2 + 1, 2 + 65]
    assert [plain.encode(t).tokens for t in TEXTS] == [portable.encode(t).tokens for t in TEXTS]


def test_unigram_scores_are_rounded_to_a_128th():
    plain, portable = (trained(T5, key).file.model.vocab for key in (False, True))
    assert portable == [(piece, round(score * 128) / 128) for piece, score in plain] != plain


def test_a_runtime_implies_the_key_only_if_it_needs_it():
    def implied(body, runtime):
        return trained(f"{body}runtimes: {runtime}", False).file == trained(body, True).file

    assert implied(T5, "sentencepiece") and implied(byte_level("qwen35"), "tekken")
    assert not implied(byte_level("qwen35"), "llama.cpp")
