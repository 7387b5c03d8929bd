"""Moving a model's tensors, with torch."""
