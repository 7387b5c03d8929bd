"""Sources of text, read as blocks of documents."""
