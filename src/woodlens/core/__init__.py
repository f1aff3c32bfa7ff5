"""The types that everything passes around."""
