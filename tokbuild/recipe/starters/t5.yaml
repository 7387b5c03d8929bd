description: Unigram in the style of T5

# These steps lose text, as T5's do: ² becomes 2, and any white space becomes one space.
normalizer: [Nmt, NFKC]
pre_tokenizer:
  - WhitespaceSplit
  - {type: Metaspace, prepend_scheme: always}
model: Unigram # `{type: Unigram, byte_fallback: true}` spells out unknown characters instead
trainer:
  vocab_size: 32000
  portable: true # round the scores, so that SentencePiece breaks ties in the same way

special_tokens:
  pad: <pad>
  eos: </s>
  unk: <unk>
  reserved: 100 # sentinels, which stand for masked spans
post_processor:
  type: TemplateProcessing
  single: $A </s>

wrapper:
  model_max_length: 512

expect:
  max_unknown_rate: 0.01
