"""Labelled pictures for detectors, one module a format."""
