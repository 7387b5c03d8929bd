# yaml-language-server: $schema=recipe.schema.json
# Molecules in SMILES notation, in a fifth of the tokens that smiles.yaml needs.
description: Tokens of one or more whole atoms for SMILES

corpus: data/smiles-train.txt.xz

pre_tokenizer:
  type: Lexicon
  words: [Br, Cl]
  patterns: ['\[[^\[\]]+\]', '%[0-9]{2}', '.']
  as_alphabet: true # merges join the Lexicon's matches, and never split one

model:
  type: BPE
  byte_fallback: true # an atom that the corpus lacks is spelled out, not lost
trainer:
  vocab_size: 2000

special_tokens:
  pad: <pad>
  bos: <s>
  eos: </s>
  mask: <mask>
post_processor:
  type: TemplateProcessing
  single: <s> $A </s>

evaluation: data/smiles-test.txt.xz
expect:
  lossless: true
  examples:
    - text: CCCl
      tokens: [CCCl]
