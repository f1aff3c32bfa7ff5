"""From a sample to rows of numbers. `table.py` lists every feature."""
