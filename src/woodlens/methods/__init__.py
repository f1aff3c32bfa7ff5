"""The named methods, and training, evaluating and comparing them."""
