"""What a change does to a tokenizer: `diff` and `--since`."""
