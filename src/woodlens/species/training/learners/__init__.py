"""The reductions and learners that classifiers are put together from."""
