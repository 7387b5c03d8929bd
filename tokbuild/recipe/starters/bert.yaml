description: Uncased WordPiece in the style of BERT; each Han character is a word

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
  vocab_size: 30000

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

expect:
  max_unknown_rate: 0.01
