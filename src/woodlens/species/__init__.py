"""Identifying wood with a saved model: features, frozen steps, probabilities and "unknown"."""
