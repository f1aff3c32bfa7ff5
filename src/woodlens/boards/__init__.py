"""From a picture of a board to its defects, grade and cut plan."""
