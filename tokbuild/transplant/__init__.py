"""Model weights and configuration, moved to another vocabulary."""
