"""Finding defects on a straightened board. `model.py` loads a detector, and runs it by its architecture."""
