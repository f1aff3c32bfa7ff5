"""A cross-cut saw's usual allowances, in millimetres."""

# What the blade takes after each piece.
KERF_MM = 4.0
# What is cut off each end of a board.
TRIM_MM = 0.0
# Wood left on each side of a defect.
MARGIN_MM = 5.0
