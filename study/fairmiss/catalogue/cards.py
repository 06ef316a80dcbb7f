"""The cards: where each dataset comes from, on what terms, and the `[dataset]` table that reads it."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from fairmiss.errors import StudyError, unknown
from fairmiss.spelling import fold

_IN_A_WHEEL = Path(__file__).with_name("cards")
CARD_FOLDER = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else Path(__file__).parents[3] / "data"
CARD_NAMES = sorted(path.name.removesuffix(".card.toml") for path in CARD_FOLDER.glob("*.card.toml"))
#: Giving the first of these anew takes the card's others away.
_GOES_WITH = {"label": ["favorable", "truth"], "group": ["privileged", "unprivileged"], "privileged": ["unprivileged"]}


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    #: The label and the groups, in words.
    about: str
    credit: str
    source: str
    terms: str
    dataset: dict[str, Any]
    #: The files as published, and how many rows they hold.
    files: list[str] = field(default_factory=list)
    rows: int | None = None
    #: An address for each file, or one of a zip archive that holds them.
    urls: list[str] = field(default_factory=list)
    sha256: str | None = None
    #: For a file that only its user may fetch: how.
    how_to_get: str | None = None
    #: For generated data: a function of `fairmiss`, and its arguments.
    generator: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    def table_text(self) -> str:
        """Its `[dataset]` table as it is written, comments and all."""
        return _text(self.name).partition("[dataset]\n")[2].rstrip()

    def overridden_by(self, table: dict[str, Any]) -> dict[str, Any]:
        """The card's table under the user's. A column that the user gives a role loses its role on the card."""

        def names(source: dict[str, Any], *keys: str) -> list[Any]:
            values = [source.get(key) or [] for key in keys]
            return [name for value in values for name in (value if isinstance(value, list | tuple) else [value])]

        def without(key: str, others: list[Any]) -> list[str]:
            return [name for name in names(own, key) if fold(name) not in map(fold, others)]

        own = dict(self.dataset)
        for key, others in _GOES_WITH.items():
            if key in table and table[key] != self.dataset[key]:
                own = {name: value for name, value in own.items() if name not in others}
        unseen = names(table, "label", "exclude", "hidden", "text", "cluster")
        own["exclude"] = names(self.dataset, "exclude", "label", "truth")
        own["exclude"] = without("exclude", [*unseen, *names(table, "features", "incomplete"), (own | table)["label"]])
        own["incomplete"] = without("incomplete", unseen + names(table, "group"))
        own["categorical"], own["hidden"] = (
            without("categorical", names(table, "text")),
            without("hidden", names(table, "features", "group")),
        )
        if "features" in own:
            own["features"] = without("features", unseen)
        if features := names(own | table, "features"):
            own["incomplete"] = [name for name in own["incomplete"] if fold(name) in map(fold, features)]
            own["binary"] = {
                name: rule for name, rule in own.get("binary", {}).items() if fold(name) in map(fold, features)
            }
        if isinstance(table.get("keep"), dict):
            table = table | {"keep": own.get("keep", {}) | table["keep"]}
        # What the card keeps from the models stays kept from them.
        return own | table | {"use": self.name, "exclude": own["exclude"] + names(table, "exclude")}


def _text(name: str) -> str:
    return (CARD_FOLDER / f"{name}.card.toml").read_text("utf-8")


@cache
def all_cards() -> list[Card]:
    return [Card(name, **tomllib.loads(_text(name))) for name in CARD_NAMES]


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def _matching(name: str) -> list[Card]:
    """A card answers to its name or its title, so "credit-g" and "NHANES I" do as well."""
    return [card for card in all_cards() if _squashed(name) in (_squashed(card.name), _squashed(card.title))]


def has_card(name: str) -> bool:
    return bool(_matching(name))


def find_card(name: str) -> Card:
    if not has_card(name):
        raise StudyError(unknown("catalogue entry", name, CARD_NAMES))
    return _matching(name)[0]
