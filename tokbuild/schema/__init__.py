"""tokenizer.json and tokenizer_config.json as strict Pydantic models."""
