"""A first study file for a table of one's own."""
