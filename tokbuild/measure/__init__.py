"""Looking at tokenizers: `show`, `vocab`, `compare` and its page."""
