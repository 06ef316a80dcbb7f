"""The holes that a table has or is given, and what dropping their rows does."""
