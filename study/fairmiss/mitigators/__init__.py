"""Ways to make a classifier fairer, before, in or after its fit. One published method a file."""
