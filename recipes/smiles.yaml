# yaml-language-server: $schema=recipe.schema.json
# Molecules in SMILES notation: one token for each atom, bond and ring label.
description: Atom-level tokens for SMILES

corpus: data/smiles-train.txt.xz

pre_tokenizer:
  # The longest word or pattern wins, in any order: `Cl` is chlorine, never carbon and an `l`.
  type: Lexicon
  words: [Br, Cl]
  patterns:
    - '[BCNOPSFIbcnops*]' # atoms that need no brackets
    - '\[[^\[\]]+\]'      # any other atom, with its isotope, chirality and charge
    - '[0-9]|%[0-9]{2}'   # ring labels
    - '[-=#$:/\\.()>]'    # bonds, branches and reaction arrows

model:
  type: BPE
  byte_fallback: true # an atom that the corpus lacks is spelled out, not lost
trainer:
  vocab_size: 1024
  allow_smaller: true # merging stops when every atom is one token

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
    - text: ClCC(=O)[O-].[Na+]
      tokens: [Cl, C, C, "(", "=", O, ")", "[O-]", ".", "[Na+]"]
