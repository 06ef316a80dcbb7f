"""The report on a diagnosis."""
