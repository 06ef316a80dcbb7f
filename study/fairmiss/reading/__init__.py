"""From a file, as it was saved, to its cells under their names."""
