"""Figures for a paper. Each function draws on the `ax` that it is given, or on a new figure at column width."""
