"""Labelled pictures for detectors. `folder` reads and writes a data set, and each format has a module."""
