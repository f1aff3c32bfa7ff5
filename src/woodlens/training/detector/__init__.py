"""Training of the default defect detector."""
