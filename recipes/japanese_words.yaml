# yaml-language-server: $schema=recipe.schema.json
# Japanese that is already split into words. No token crosses a word, and no space is inserted:
#   tokenizer(["ファイル", "を", "保存"], is_split_into_words=True).word_ids()
description: Byte-level BPE for Japanese that is split into words beforehand

corpus:
  files: data/japanese-words-train.jsonl.xz
  column: words # a list of words; a word starts with a space only where the text had one

pre_tokenizer:
  # The words are the only boundaries, so encode lists of words, not whole sentences.
  type: ByteLevel
  use_regex: false
  add_prefix_space: false
model: BPE
trainer:
  vocab_size: 4000

special_tokens:
  pad: <pad>
  bos: <s>
  eos: </s>
  mask: <mask>
post_processor:
  type: TemplateProcessing
  single: <s> $A </s>

evaluation:
  files: data/japanese-words-test.jsonl.xz
  column: words
expect:
  lossless: true
  min_bytes_per_token: 4.0
  examples:
    - text: [ファイル, を, 保存, し, ます, 。]
      tokens: [ファイル, を, 保存, し, ます, 。]
    - text: [次, に, " LibreOffice", " を", 開き, ます]
      tokens: [次, に, " LibreOffice", " を", 開き, ます]
