"""Tokenizer transplantation: a model's embeddings and configs, adapted to another vocabulary."""
