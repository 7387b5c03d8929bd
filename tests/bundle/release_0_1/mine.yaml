corpus: text.txt
evaluation: held-out.csv
pre_tokenizer: Metaspace
model: BPE
trainer: {vocab_size: 50}
special_tokens: {unk: <unk>}
