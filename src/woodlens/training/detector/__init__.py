"""Training of the defect detectors."""
