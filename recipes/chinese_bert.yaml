# yaml-language-server: $schema=recipe.schema.json
# In the style of BERT for Chinese: one token for each Han character, WordPiece for the rest.
# For your own text: tokbuild init NAME --template bert --corpus PATH
description: WordPiece for simplified Chinese

corpus: data/chinese-train.txt.xz

# These steps lose text, as BERT's do: letter case and the original spacing do not come back.
normalizer:
  - type: BertNormalizer
    handle_chinese_chars: true # false lets tokens span several Han characters
    lowercase: false
    strip_accents: false # true would also turn が into か, and remove Hindi's vowels
  - {type: Lowercase, final_sigma: true}
pre_tokenizer: BertPreTokenizer
model: WordPiece
trainer:
  vocab_size: 2800

# YAML would read an unquoted [PAD] as a list.
special_tokens:
  pad: "[PAD]"
  unk: "[UNK]"
  cls: "[CLS]"
  sep: "[SEP]"
  mask: "[MASK]"
post_processor:
  type: TemplateProcessing
  single: "[CLS] $A [SEP]"
  pair: "[CLS] $A [SEP] $B:1 [SEP]:1"

wrapper:
  model_max_length: 512

evaluation: data/chinese-test.txt.xz
expect:
  max_unknown_rate: 0.005
  min_bytes_per_token: 2.8
  examples:
    - text: 打开 LibreOffice 文[MASK]。
      tokens: [打, 开, libreoffice, 文, "[MASK]", 。]
