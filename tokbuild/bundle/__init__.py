"""A tokenizer, its checks and its figures to a folder and a lock."""
