"""Other tools' tokenizer files, read into the schema."""
