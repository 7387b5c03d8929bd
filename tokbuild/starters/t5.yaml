description: Unigram in the style of T5

normalizer: NFKC   # folds look-alikes: ² becomes 2
pre_tokenizer:
  - WhitespaceSplit   # any run of white space becomes one space
  - Metaspace

model: Unigram
trainer:
  vocab_size: 32000

special_tokens:
  pad: <pad>
  eos: </s>
  unk: <unk>
  reserved: 100   # to stand for masked spans

post_processor:
  type: TemplateProcessing
  single: $A </s>
  pair: $A </s> $B </s>

wrapper:
  model_max_length: 512

expect:
  max_unknown_rate: 0.01
