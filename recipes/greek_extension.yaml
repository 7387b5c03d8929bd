# yaml-language-server: $schema=recipe.schema.json
# More Greek for a pretrained model. The first build fetches the base from the Hugging Face Hub.
# docs/extending.md shows the same for Llama 3.1, and `tokbuild adapt` then fits the model to it.
description: SmolLM2's tokenizer with 2,000 more tokens for Greek

base:
  source: HuggingFaceTB/SmolLM2-135M-Instruct
  pipeline: transformers # AutoTokenizer's ids; its tokenizer.json alone also splits digits
corpus: data/greek-train.txt.xz

extend:
  new_tokens: 2000 # go on merging from where the base stopped
  scripts: [Greek] # so that text without Greek keeps its ids
  words: [Αυτό, είναι] # each is one token, with and without a space before it

evaluation: data/greek-test.txt.xz
expect:
  max_tokens_per_word: 2.0
  examples:
    - {text: Αυτό είναι, tokens: [Αυτό, " είναι"]}
    - {text: Hello world, ids: [19556, 905]} # as in the base
