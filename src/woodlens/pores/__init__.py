"""Finding and measuring the pores in a photo of end grain."""
