# yaml-language-server: $schema=recipe.schema.json
# Glycans in IUPAC-condensed notation: one token for each word of a Python lexer, with no Python
# in the result. The word list was collected with
#   tokbuild lexicon glycan_lexer.py:lex data/glycans-train.txt.xz \
#     --pattern '[1-9][0-9]*' --out data/glycan-words.txt
description: One token for each sugar, substituent and linkage symbol of a glycan

corpus: data/glycans-train.txt.xz

pre_tokenizer:
  # The longest word or pattern wins. Text that matches nothing stays, as a piece of its own.
  type: Lexicon
  words: data/glycan-words.txt
  patterns: ['[1-9][0-9]*']

# No token crosses a lexer's word, so there is little for merges to learn.
model: WordLevel
trainer:
  vocab_size: 512
  allow_smaller: true # as many as there are words

special_tokens:
  pad: <pad>
  unk: <unk>
  bos: <s>
  eos: </s>
  mask: <mask>

evaluation: data/glycans-test.txt.xz
expect:
  max_unknown_rate: 0.001
  examples:
    - text: QuiNAlaAc(b1-4)GalNAcA(a1-4)GalOAc(a1-2)QuiNAlaAc
      tokens: [
        Qui, "N", Ala, Ac, "(", b, "1", "-", "4", ")",
        Gal, "N", Ac, A, "(", a, "1", "-", "4", ")",
        Gal, O, Ac, "(", a, "1", "-", "2", ")",
        Qui, "N", Ala, Ac,
      ]
