"""Errors that the user can mend. Each names the place, the fault and the mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_LISTED = 20


class StudyError(ValueError):
    """Bad input. The command line prints it with no traceback and exits with status 2."""


class NotApplicable(ValueError):
    """This imputer and this model do not go together. The cell has no result, and has not failed."""


class Problems:
    """Gathers faults, so that one run shows them all."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.found: list[str] = []

    def describe(self, place: str, fault: object) -> str:
        return f"{', '.join(filter(None, [self.source, place]))}: {fault}"

    def add(self, place: str, fault: object) -> None:
        self.found.append(self.describe(place, fault))

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Note a `StudyError` in the block as a fault at this place, and go on after the block."""
        try:
            yield
        except StudyError as error:
            self.add(place, error)

    def raise_any(self) -> None:
        if self.found:
            raise StudyError("\n".join(dict.fromkeys(self.found))) from None


def quoted(value: object) -> str:
    """A value as a study file would spell it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value}"' if isinstance(value, str) else f"{value:.12g}" if isinstance(value, float) else str(value)


def listed(values: Iterable[object]) -> str:
    shown = [quoted(value) for value in values]
    return ", ".join(shown[:_MOST_LISTED]) + (f" and {len(shown) - _MOST_LISTED} more" * (len(shown) > _MOST_LISTED))


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such thing, which is nearest, and what there is."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    guess = f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
    return f'there is no {kind} "{name}".{guess} Choose from: {listed(by_folded.values()) or "nothing"}.'
