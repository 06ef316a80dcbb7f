"""What all the Numba code shares."""
