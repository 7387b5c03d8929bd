"""What the operating system provides: files, the cache, processes, threads and memory."""
