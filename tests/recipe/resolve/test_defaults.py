"""What a recipe leaves out is derived, and never loses text."""

import json

import pytest
from tokenizers import Tokenizer

import tokbuild
from tests.projects import BYTE_LEVEL, TEXT, charsmap, round_trip

UNK = "special_tokens: {unk: <unk>}\n"
SPECIALS = "special_tokens: {bos: <s>, pad: <pad>, eos: </s>}\n"


def saved(tokenizer):
    return json.loads(tokenizer.to_str())


def tokens(tokenizer, *texts):
    return tokenizer.encode(*texts).tokens


def pieces(tokenizer, text):
    return [text[start:end] for _, (start, end) in tokenizer.pre_tokenizer.pre_tokenize_str(text)]


def test_byte_level_keeps_unseen_bytes_and_adds_no_space(project):
    tokenizer = project.train(BYTE_LEVEL + SPECIALS, "hello")
    for text in ("hex\n", "a<s>b", "hello world", "  字"):
        assert round_trip(tokenizer, text) == text


@pytest.mark.parametrize("model", ["BPE", "WordPiece", "Unigram", "WordLevel"])
def test_one_unk_setting_feeds_vocabulary_model_and_config(project, model):
    body = f"model: {model}\nspecial_tokens: {{pad: <pad>, unk: <unk>}}"
    tokenizer = project.build(body, "a <unk> a b\n<pad>").tokenizer
    assert tokenizer.encode("字").ids == [1]
    assert [(t["id"], t["content"], t["special"]) for t in project.written()["added_tokens"]] == [
        (0, "<pad>", True),
        (1, "<unk>", True),
    ]
    assert sorted(tokenizer.get_vocab().values()) == list(
        range(len(project.written()["model"]["vocab"]))
    )
    assert project.written("tokenizer_config.json")["unk_token"] == "<unk>"


@pytest.mark.parametrize("model", ["BPE, unk_token: <u>", "Unigram, unk_id: 7"])
def test_a_pasted_model_names_the_unknown_token(project, model):
    tokenizer = project.train(f"model: {{type: {model}}}\nadded_tokens: {{content: <u>, id: 7}}")
    assert tokenizer.encode("字").ids == [tokenizer.token_to_id("<u>")]


@pytest.mark.parametrize("model", ["BPE", "Unigram"])
def test_byte_fallback_tokens_are_vocabulary_and_text_never_becomes_one(project, model):
    body = f"model: {{type: {model}, byte_fallback: true}}\n" + UNK
    tokenizer = project.train(body, "<0x41> <0x41> a\n" * 50)
    assert tokenizer.decode(tokenizer.encode("aé <0x41>").ids) == "aé <0x41>"
    assert [token["content"] for token in saved(tokenizer)["added_tokens"]] == ["<unk>"]


@pytest.mark.parametrize(
    "model", ["WordPiece", "{type: BPE, end_of_word_suffix: </w>}", "WordLevel"]
)
def test_spaces_between_words_come_back(project, model):
    tokenizer = project.train(f"pre_tokenizer: Whitespace\nmodel: {model}\n" + UNK)
    assert round_trip(tokenizer, "ba do not.") == "ba do not ."


def test_wordpiece_takes_words_as_long_as_the_corpus_has(project):
    tokenizer = project.train("model: WordPiece\n" + UNK, "ACGT" * 40)
    assert round_trip(tokenizer, "GT" * 80) == "GT" * 80


def test_a_spelled_out_word_limit_is_obeyed_and_reported(project):
    body = "model: {type: WordPiece, max_input_chars_per_word: 100}\n" + UNK
    result = project.build(body, "ACGT" * 40)
    assert tokens(result.tokenizer, "A" * 101) == ["<unk>"]
    assert "100.00% of the corpus" in result.report.notes[0].message


@pytest.mark.parametrize("decoder", ["", "decoder: WordPiece\n"])
@pytest.mark.parametrize("place", ["model", "trainer"])
def test_one_prefix_setting_feeds_trainer_model_and_decoder(project, decoder, place):
    prefix = {"model": "", "trainer": "", place: ", continuing_subword_prefix: '@@'"}
    body = f"""
        pre_tokenizer: Whitespace
        model: {{type: WordPiece{prefix["model"]}}}
        trainer: {{vocab_size: 5{prefix["trainer"]}}}
        special_tokens: {{unk: <unk>}}
        {decoder}"""
    tokenizer = project.train(body, "ab")
    assert tokens(tokenizer, "ba") == ["b", "@@a"]
    assert round_trip(tokenizer, "ba") == "ba"


def test_metaspace_prefixes_only_the_start_and_declares_the_loss(project):
    result = project.build("pre_tokenizer: Metaspace\nmodel: BPE\n" + UNK)
    assert round_trip(result.tokenizer, "<unk>a b\n\ta") == "<unk>a b\n\ta"
    assert "drops a leading space; a literal ▁" in result.report.losses[0]


def test_metaspace_is_exact_where_that_is_promised_but_for_its_marker(project):
    body = "pre_tokenizer: Metaspace\nmodel: {type: BPE, byte_fallback: true}\n"
    result = project.build(body + "expect: {lossless: true}")
    assert round_trip(result.tokenizer, " a") == " a"
    assert "literal ▁" in result.checks[-1].detail


def test_metaspace_adds_no_space_to_a_corpus_of_split_words(project):
    (project.folder / "words.jsonl").write_text('{"words": ["これ", "は"]}\n', encoding="utf-8")
    body = "corpus: {files: words.jsonl, column: words}\npre_tokenizer: Metaspace\nmodel: BPE\n"
    encoding = project.train(body + UNK).encode(["これ", "は"], is_pretokenized=True)
    assert encoding.tokens == ["これ", "は"]
    split = project.train("pre_tokenizer: Metaspace\nmodel: BPE\n" + UNK, "ab", word_splitter=list)
    assert split.encode(["a", "b"], is_pretokenized=True).tokens == ["a", "b"]


def test_metaspace_without_split_keeps_the_spaces_in_its_first_token(project):
    tokenizer = project.train(
        "pre_tokenizer: {type: Metaspace, split: false}\nmodel: BPE\n" + UNK, "a b"
    )
    assert tokens(tokenizer, "a b") == ["▁a▁b"]
    assert round_trip(tokenizer, "a b") == "a b"


def test_byte_level_does_not_cut_again_after_a_regex(project):
    body = "pre_tokenizer: [{type: Split, pattern: {Regex: '\\w+'}}, ByteLevel]\nmodel: BPE"
    assert pieces(project.train(body), "a_1 (b)") == ["a_1", " (", "b", ")"]


def test_final_sigma_is_asked_for_and_a_pasted_lowercase_stays_the_librarys(project):
    def lowered(normalizer):
        return project.train(f"normalizer: {normalizer}\n" + BYTE_LEVEL).normalizer.normalize_str(
            "ΟΔΟΣ Σ"
        )

    assert lowered("{type: Lowercase, final_sigma: true}") == "οδος σ"
    assert lowered("{type: Lowercase}") == "οδοσ σ"


def test_nothing_is_normalized_or_stripped_unless_asked(project):
    assert round_trip(project.train(BYTE_LEVEL), "x² ½ ，") == "x² ½ ，"
    assert round_trip(project.train("normalizer: BertNormalizer\n" + BYTE_LEVEL), "がÉ") == "がé"
    assert "compatibility" in project.build("normalizer: NFKC\n" + BYTE_LEVEL).report.losses[0]


def test_marks_stay_in_their_word_or_the_build_counts_them(project):
    body = "pre_tokenizer: [{type: Split, pattern: {Preset: multilingual}}, ByteLevel]\nmodel: BPE"
    kept = project.build(body, "हिन्दी")
    assert (pieces(kept.tokenizer, "हिन्दी"), kept.report.notes) == (["हिन्दी"], [])
    assert "the multilingual pattern" in (project.bundle / "README.md").read_text(encoding="utf-8")
    assert "cuts 3 combining marks" in project.build(BYTE_LEVEL, "हिन्दी").report.notes[0].message


def test_special_tokens_in_the_corpus_are_not_learned_from(project):
    tokenizer = project.train(
        BYTE_LEVEL + "special_tokens: {eos: <|endoftext|>}", "a<|endoftext|>b"
    )
    assert tokenizer.get_vocab_size() == 257


def test_ids_follow_the_order_written_and_the_size_counts_them_all(project):
    body = """
        pre_tokenizer: ByteLevel
        model: BPE
        trainer: {vocab_size: 280}
        added_tokens: [COVID-19]
        special_tokens: {pad: <p>, additional: [<a>], reserved: 2, eos: <e>, bos: <e>%s}
        """
    order = ["<p>", "<a>", "<|reserved_0|>", "<|reserved_1|>", "<e>"]
    first = Tokenizer.from_str(project.train(body % "").to_str())
    assert [first.id_to_token(id) for id in (*range(5), 279)] == [*order, "COVID-19"]
    last = project.train(body % ", position: last")
    assert [last.id_to_token(id) for id in range(274, 280)] == ["COVID-19", *order]
    assert first.get_vocab_size() == last.get_vocab_size() == 280


def test_an_added_token_of_latin_letters_survives_the_byte_level_decoder(project):
    tokenizer = project.train(BYTE_LEVEL + "added_tokens: [café, 'a(é)']")
    assert round_trip(tokenizer, "un café a(é) caf语") == "un café a(é) caf语"


def test_special_tokens_are_found_before_normalizing(project):
    tokenizer = project.train("normalizer: Lowercase\nspecial_tokens: {eos: <EOS>}\n" + BYTE_LEVEL)
    assert tokenizer.decode(tokenizer.encode("A<EOS>").ids) == "a"


def test_template_ids_are_looked_up_and_the_pair_is_derived(project):
    body = """
        pre_tokenizer: ByteLevel
        model: BPE
        special_tokens: {pad: <pad>, bos: <s>, eos: '<a:1>'}
        post_processor:
          type: TemplateProcessing
          single: <s> $A <a:1>
          special_tokens: {<s>: {id: <s>, ids: [9999], tokens: [<s>]}}
        """
    pair = project.train(body).encode("a", "b")
    assert pair.tokens == ["<s>", "a", "<a:1>", "<s>", "b", "<a:1>"]
    assert (pair.ids[0], pair.type_ids) == (1, [0, 0, 0, 1, 1, 1])


def test_padding_uses_the_pad_tokens_id(project):
    tokenizer = project.train(BYTE_LEVEL + SPECIALS + "padding: {strategy: {Fixed: 3}}")
    assert tokenizer.encode("a").ids[1:] == [1, 1]


def test_dropout_padding_and_truncation_are_absent_unless_asked_for(project):
    project.build(BYTE_LEVEL + SPECIALS)
    file = project.written()
    assert file["model"]["dropout"] is file["padding"] is file["truncation"] is None
    asked = (
        "pre_tokenizer: ByteLevel\nmodel: {type: BPE, dropout: 0.5}\ntruncation: {max_length: 4}"
    )
    result = project.build(asked)
    assert project.written()["model"]["dropout"] == 0.5
    assert "tokenizers 1.0 refuses `dropout`" in result.report.notes[0].message


def test_scalars_mean_what_they_look_like(project):
    body = BYTE_LEVEL + "added_tokens: [no, on, 1:30, 2024-01-01]\ntrainer: {vocab_size: %s}"
    recipe = tokbuild.Recipe.from_file(project.write(body % "1e5"))
    assert [token.content for token in recipe.added_tokens] == ["no", "on", "1:30", "2024-01-01"]
    assert recipe.trainer.vocab_size == 100_000
    assert tokbuild.Recipe.from_file(project.write(body % "32_000")).trainer.vocab_size == 32_000


def test_a_recipe_saved_on_windows_reads_the_same(project):
    plain = project.train(BYTE_LEVEL).to_str()
    project.recipe.write_bytes(
        b"\xef\xbb\xbf" + project.recipe.read_bytes().replace(b"\n", b"\r\n")
    )
    assert tokbuild.train(project.recipe).to_str() == plain


def test_a_mapping_and_a_bare_string_are_a_recipe_and_a_corpus():
    data = {"pre_tokenizer": "ByteLevel", "model": "BPE", "trainer": {"vocab_size": 260}}
    tokenizer = tokbuild.train(tokbuild.Recipe.model_validate(data), corpus="hello")
    assert tokens(tokenizer, "hello") == ["hello"]
    with pytest.raises(tokbuild.TokbuildError, match="did you mean `model`"):
        tokbuild.Recipe.model_validate({"modle": "BPE"})


@pytest.mark.parametrize(
    "model", ["BPE", "{type: BPE, end_of_word_suffix: </w>}", "WordPiece", "Unigram"]
)
def test_ties_give_the_same_bytes_at_any_thread_count(project, model):
    body = f"pre_tokenizer: Whitespace\nmodel: {model}\n" + UNK
    body += "trainer: {vocab_size: 100, allow_smaller: true, limit_alphabet: 30}"
    recipe, lines = project.write(body), TEXT.splitlines()
    built = {tokbuild.train(recipe, corpus=lines, threads=n).to_str() for n in (1, 2, 8, 8)}
    assert len(built) == 1


def test_documents_can_span_lines_and_the_bom_is_not_learned(project):
    body = "corpus: {files: text.txt, sample_by: document}\nmodel: BPE\n" + UNK
    vocab = project.train(body, "\ufeffa\n\nb").get_vocab()
    assert "a\n\nb" in vocab
    assert "\ufeff" not in "".join(vocab)


def test_a_pattern_means_what_the_librarys_engine_says(project):
    body = "pre_tokenizer: {type: Split, pattern: {Regex: '^x|\\h+'}}\nmodel: BPE\n" + UNK
    assert pieces(project.train(body), "xy\nxyff") == ["x", "y\n", "x", "y", "ff"]


def test_latin_accents_can_go_while_other_scripts_keep_their_marks(project):
    marks = r"{type: Replace, pattern: {Regex: '[\u0300-\u036f]'}, content: ''}"
    tokenizer = project.train(f"normalizer: [NFD, {marks}, NFC]\n" + BYTE_LEVEL)
    assert round_trip(tokenizer, "café हिन्दी が 한") == "cafe हिन्दी が 한"


def test_a_pasted_step_is_written_with_every_field_and_so_keeps_its_type(project):
    tokenizer = project.train(BYTE_LEVEL + SPECIALS + "post_processor: {type: RobertaProcessing}")
    assert saved(tokenizer)["post_processor"]["type"] == "RobertaProcessing"


def test_a_pipeline_that_release_1_refuses_is_pointed_out(project):
    result = project.build("pre_tokenizer: ByteLevel\nmodel: Unigram")
    assert "tokenizers 1.0 refuses ByteLevel with Unigram" in result.report.notes[0].message
    assert project.written()["version"] == "1.0"


def test_a_mapping_may_hold_paths_and_tuples(project):
    project.write(BYTE_LEVEL)
    data = {"corpus": project.folder / "text.txt", "pre_tokenizer": ("ByteLevel",), "model": "BPE"}
    assert tokbuild.train(data | {"trainer": {"vocab_size": 260}}).get_vocab_size() == 260


@pytest.mark.parametrize(
    ("step", "normalized"),
    [
        (r"Replace, pattern: {Regex: '(?<=\d)(?=\d)'}, content: _", "1_2 z"),
        (r"Replace, pattern: {Regex: '\z'}, content: _", "12 z_"),
        (r"Replace, pattern: {Regex: '\s*'}, content: ''", "12z"),
        (f"Precompiled, precompiled_charsmap: '{charsmap('z', 'zed')}'", "12 zed"),
    ],
    ids=["between digits", "at the end", "deleting", "table"],
)
def test_rewriting_that_the_library_can_run_is_obeyed(project, step, normalized):
    tokenizer = project.train(f"normalizer: {{type: {step}}}\n" + BYTE_LEVEL)
    assert round_trip(tokenizer, "12 z") == normalized


def test_a_ready_made_vocabulary_gains_the_marker_that_bytes_cannot_stand_for(project):
    body = "pre_tokenizer: Metaspace\nmodel: {type: BPE, byte_fallback: true, vocab: [a]}"
    assert round_trip(project.build(body).tokenizer, "a b") == "a b"


def test_a_ready_made_unigram_names_a_special_token_by_unk_id(project):
    project.build("model: {type: Unigram, unk_id: 1, vocab: [[a, -1], [<u>, 0]]}")
    assert project.written("tokenizer_config.json")["unk_token"] == "<u>"


def test_pasted_ids_that_a_new_vocabulary_cannot_keep_give_one_warning(project):
    pasted = [{"content": f"<{n}>", "id": 9000 + n, "special": True} for n in range(5)]
    (note,) = project.build(BYTE_LEVEL + f"added_tokens: {json.dumps(pasted)}").report.notes
    assert "4 more" in note.message


BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
OLD_METASPACE = {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}
MARK, UNMARK = (
    {"type": "Replace", "pattern": {"String": a}, "content": b} for a, b in (" ▁", "▁ ")
)
FAMILIES = {
    "roberta": {
        "pre_tokenizer": BYTES,
        "model": {"type": "BPE", "continuing_subword_prefix": "", "unk_token": None},
        "post_processor": {"type": "RobertaProcessing", "sep": ["</s>", 2], "cls": ["<s>", 0]},
        "decoder": BYTES | {"add_prefix_space": True},
    },
    "bert": {
        "normalizer": {"type": "BertNormalizer", "strip_accents": None, "lowercase": True},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "unk_token": "<unk>", "max_input_chars_per_word": 100},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
    },
    "t5": {
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, OLD_METASPACE],
        },
        "model": {"type": "Unigram", "unk_id": 2},
        "decoder": OLD_METASPACE,
    },
    "llama2": {
        "normalizer": [{"type": "Prepend", "prepend": "▁"}, MARK],
        "model": {"type": "BPE", "byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"},
        "decoder": [UNMARK, "ByteFallback", "Fuse", {"type": "Strip", "start": 1}],
    },
    "gemma": {
        "normalizer": MARK,
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"String": " "},
            "behavior": "MergedWithPrevious",
        },
        "model": {"type": "BPE", "byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"},
        "added_tokens": ["\n", "\n\n", "▁▁", "<table>"],
        "decoder": [UNMARK, "ByteFallback", "Fuse"],
    },
    "mistral": {
        "pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "first", "split": False},
        "model": {"type": "BPE", "byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"},
        "decoder": [UNMARK, "ByteFallback", "Fuse", {"type": "Strip", "start": 1}],
    },
    "gpt-neox": {
        "normalizer": "NFC",
        "pre_tokenizer": BYTES,
        "model": "BPE",
        "added_tokens": [{"content": " " * width, "normalized": True} for width in (3, 2)],
        "post_processor": BYTES,
        "decoder": BYTES,
    },
    "clip": {
        "pre_tokenizer": [
            {"type": "Split", "pattern": {"Regex": r"\S+"}, "behavior": "Removed", "invert": True},
            BYTES,
        ],
        "model": {"type": "BPE", "end_of_word_suffix": "</w>"},
    },
}


@pytest.mark.parametrize("family", FAMILIES)
def test_well_known_pipelines_build_as_pasted(tmp_path, family):
    rest = {
        "special_tokens": {"bos": "<s>", "eos": "</s>", "unk": "<unk>"},
        "trainer": {"vocab_size": 2000, "allow_smaller": True},
    }
    recipe = tokbuild.Recipe.model_validate(FAMILIES[family] | rest)
    result = tokbuild.build(recipe, tmp_path, corpus=TEXT.splitlines())
    assert round_trip(result.tokenizer, "hello world").strip() == "hello world"
