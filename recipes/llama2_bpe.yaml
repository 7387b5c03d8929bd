# yaml-language-server: $schema=recipe.schema.json
# In the style of Llama 2: BPE on characters, with bytes for the characters that it lacks.
# For your own text: tokbuild init NAME --template llama2 --corpus PATH
description: BPE with byte fallback and one token for each digit

corpus: data/english-train.txt.xz

# A space is written ▁, and one is put first, so that a word is the same at the start of a text.
# Prepend does that as SentencePiece and llama.cpp do; Metaspace's own prefix differs from theirs.
normalizer: Prepend
pre_tokenizer:
  - {type: Metaspace, prepend_scheme: never}
  - {type: Digits, individual_digits: true}
model:
  type: BPE
  byte_fallback: true
trainer:
  vocab_size: 4000
  character_coverage: 0.99995 # rarer characters are left to the bytes
  max_token_length: 16

special_tokens:
  unk: <unk>
  bos: <s>
  eos: </s>
post_processor:
  type: TemplateProcessing
  single: <s> $A

wrapper:
  model_max_length: 4096

evaluation: data/english-test.txt.xz
expect:
  max_tokens_per_word: 1.4
  max_unknown_rate: 0
  examples:
    - text: Open 42 files
      tokens: [" Open", " ", "4", "2", " files"]
    - text: the 字
      tokens: [" the", " ", <0xE5>, <0xAD>, <0x97>]
