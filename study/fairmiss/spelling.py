"""When two spellings are the same name or value."""

import unicodedata


def fold(value: object) -> str:
    """The form in which names and values are compared: without letter case or stray spaces, and 1.0 as 1."""
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
