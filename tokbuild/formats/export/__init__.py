"""A tokenizer in other runtimes' formats."""
