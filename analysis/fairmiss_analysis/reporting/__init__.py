"""The tables, the page and the terminal summary."""
