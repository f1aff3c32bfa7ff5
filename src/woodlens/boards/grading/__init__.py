"""Rule files, and grading a board by them."""
