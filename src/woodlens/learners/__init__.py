"""Fitting reductions and classifiers to a feature matrix. Each ends as plain steps that need no library."""
