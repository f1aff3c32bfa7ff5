"""Bytes to the core types and back."""
