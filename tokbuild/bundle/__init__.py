"""What a build writes: the bundle folder, its model card and vocab.tsv, and the lock file."""
