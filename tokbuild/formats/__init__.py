"""Other tools' tokenizer files, to and from the schema."""
