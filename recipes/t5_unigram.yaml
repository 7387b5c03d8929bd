# yaml-language-server: $schema=recipe.schema.json
# In the style of T5: a Unigram model as SentencePiece trains it, with sentinels for masked spans.
# For your own text: tokbuild init NAME --template t5 --corpus PATH
description: Unigram with sentinel tokens, for an encoder-decoder

corpus: data/english-train.txt.xz

# These steps lose text, as T5's do: ² becomes 2, and any white space becomes one space.
normalizer: [Nmt, NFKC]
pre_tokenizer:
  - WhitespaceSplit
  - {type: Metaspace, prepend_scheme: always}
model: Unigram # `{type: Unigram, byte_fallback: true}` spells out unknown characters instead
trainer:
  vocab_size: 2200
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

evaluation: data/english-test.txt.xz
expect:
  max_tokens_per_word: 1.5
  max_unknown_rate: 0.001
  examples:
    - text: Open the <|reserved_0|> window
      tokens: [" Open", " the", <|reserved_0|>, " window"]
