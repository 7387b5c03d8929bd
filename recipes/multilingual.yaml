# yaml-language-server: $schema=recipe.schema.json
#
# Build it:   tokbuild build recipes/multilingual.yaml
# Other sizes:   tokbuild sweep recipes/multilingual.yaml --vary trainer.vocab_size=2000,4000,8000
description: Byte-level BPE under which six languages cost the same, with a tenth of code

# Line N of each `parallel` file says the same thing. It is measured, and never learned from.
corpus:
  - {files: data/multilingual/en.train.txt.xz, parallel: data/multilingual/en.dev.txt.xz}
  - {files: data/multilingual/de.train.txt.xz, parallel: data/multilingual/de.dev.txt.xz}
  - {files: data/multilingual/ru.train.txt.xz, parallel: data/multilingual/ru.dev.txt.xz}
  - {files: data/multilingual/ar.train.txt.xz, parallel: data/multilingual/ar.dev.txt.xz}
  - {files: data/multilingual/hi.train.txt.xz, parallel: data/multilingual/hi.dev.txt.xz}
  - {files: data/multilingual/ja.train.txt.xz, parallel: data/multilingual/ja.dev.txt.xz}
  # Code has no translation, so it gets a fixed part of the weighted bytes. It is read with its
  # line breaks and indentation.
  - {files: data/multilingual/code.train.txt.xz, sample_by: document, share: 0.1}

# Search for the weights under which the parallel text takes as many tokens in every language.
# The lock records them.
balance: true

pre_tokenizer:
  - {type: Split, pattern: {Preset: multilingual}}
  - ByteLevel

model: BPE
trainer:
  vocab_size: 8000
  whole_characters: true   # no token mixes characters with pieces of others

special_tokens:
  eos: <|endoftext|>

# The search has seen the dev files, so the cost ratio that counts is measured on other sentences.
evaluation:
  - {files: data/multilingual/en.test.txt.xz, parallel: data/multilingual/en.test.txt.xz}
  - {files: data/multilingual/de.test.txt.xz, parallel: data/multilingual/de.test.txt.xz}
  - {files: data/multilingual/ru.test.txt.xz, parallel: data/multilingual/ru.test.txt.xz}
  - {files: data/multilingual/ar.test.txt.xz, parallel: data/multilingual/ar.test.txt.xz}
  - {files: data/multilingual/hi.test.txt.xz, parallel: data/multilingual/hi.test.txt.xz}
  - {files: data/multilingual/ja.test.txt.xz, parallel: data/multilingual/ja.test.txt.xz}
  - {files: data/multilingual/code.test.txt.xz, sample_by: document}
expect:
  max_cost_ratio: 1.1   # the dearest language's tokens over the cheapest's
  lossless: true
  examples:
    - {text: Insert a table, max_tokens: 3}
    - {text: दस्तावेज़ सहेजें, max_tokens: 3}
