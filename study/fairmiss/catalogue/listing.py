"""The catalogue as a table, and one card in full."""

import textwrap
from pathlib import Path

from fairmiss.catalogue.cards import Card, all_cards, find_card
from fairmiss.catalogue.fetching import cache_folder, files_at_hand


def describe_catalogue() -> str:
    width = max(len(card.name) for card in all_cards())
    lines = [f"{'name':<{width}}  {'rows':>6}  {'state':<10}  title"]
    for card in all_cards():
        rows = f"{card.rows:,}" if card.rows else ""
        lines.append(f"{card.name:<{width}}  {rows:>6}  {_state(card):<10}  {card.title}")
    return "\n".join(
        [
            *lines,
            "",
            'Name one in [grid] datasets. "fairmiss datasets NAME" shows its label, groups, credit and terms.',
            f"Files are looked for in FAIRMISS_DATA, beside the study file, in data, and in {cache_folder()}.",
        ]
    )


def describe_card(name: str) -> str:
    card = find_card(name)
    found = files_at_hand(card, Path()) if card.files else None
    facts = {
        "About": card.about,
        "Credit": card.credit,
        "Source": card.source,
        "Terms": card.terms,
        "Files": ", ".join(map(str, found or card.files)),
        "Get it": None if found else card.how_to_get or ", ".join(card.urls),
    }
    lines = [
        textwrap.fill(
            text,
            100,
            initial_indent=f"{key + ':':<8}",
            subsequent_indent=" " * 8,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for key, text in facts.items()
        if text
    ]
    return "\n".join([card.title, *lines, "", f"[dataset.{card.name}]", card.table_text()])


def _state(card: Card) -> str:
    if card.generator:
        return "generated"
    return "here" if files_at_hand(card, Path()) else "downloads" if card.urls else "get it"
