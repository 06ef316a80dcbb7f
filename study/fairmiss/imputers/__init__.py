"""Imputers for numbers and categories. Each is a scikit-learn transformer, usable alone."""
