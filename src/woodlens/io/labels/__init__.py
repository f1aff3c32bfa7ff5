"""Labelled pictures for detectors. `folder.read_labels` reads any format; each format has a module."""
