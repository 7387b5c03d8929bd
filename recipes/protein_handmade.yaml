# yaml-language-server: $schema=recipe.schema.json
# A vocabulary that is chosen, not learned, so there is no corpus and no trainer.
# docs/repairing.md has the file formats, and what to do with a tokenizer.json that does not load.
description: Amino acids, a few motifs and common pairs, from a list

model:
  type: BPE
  # One token a line; ids count from 0. There is no `merges`, so they are derived: each longer
  # token must be two others joined, and earlier lines win where tokens overlap.
  vocab: data/protein-vocab.txt

special_tokens:
  pad: "[PAD]"
  unk: "[UNK]"
  cls: "[CLS]"
  sep: "[SEP]"
  mask: "[MASK]"
post_processor:
  type: TemplateProcessing
  single: "[CLS] $A [SEP]"

evaluation: data/proteins-test.txt.xz
expect:
  max_unknown_rate: 0
  examples:
    - {text: MRGDWKDEL, tokens: [M, RGD, W, KDEL]}
    - {text: HHHHHHMDEAD, tokens: [HHHHHH, M, DEAD]}
