"""Public and generated datasets that a grid can name."""
