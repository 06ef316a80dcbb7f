"""The command `init`, from the table to a study file that has been checked."""

from pathlib import Path

from fairmiss.errors import StudyError
from fairmiss.reading.table import Hints
from fairmiss.running.watching import talking
from fairmiss.running.workload import load_workload
from fairmiss.spec.study import Study
from fairmiss.spec.writing import as_toml
from fairmiss.starting.choices import Ask, Choices, complete
from fairmiss.starting.drafting import as_argument, bare_name, column_lines, draft
from fairmiss.starting.survey import survey


def start_study(data_file: Path, out: Path | None, hints: Hints, choices: Choices, ask: Ask | None) -> str:
    """Write the study file, and return what to tell the user."""
    out = out or Path(f"{bare_name(data_file)}.toml")
    if out.exists():
        raise StudyError(f"{out} exists already, and is left as it is. Delete it, or name another file with --out.")
    table = survey(data_file, hints)
    if ask and not (choices.label and choices.group):
        print(f"{data_file}: {len(table.columns):,} rows", *column_lines(table), "", sep="\n")
    try:
        complete(choices, table, ask)
    except StudyError as error:
        raise StudyError(f"{data_file}: {error}") from None
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(draft(table, choices, out), encoding="utf-8")
    except OSError as error:
        raise StudyError(f"Cannot write {out} ({error.strerror}). Name another file with --out.") from None

    lines = [f"Wrote {out}."]
    if table.hints.columns and not hints.columns:
        lines.append("The file seems to have no header, so its columns are numbered. Give them names in columns.")
    if left_out := [name for name in table.faults | choices.giveaways if name not in (choices.label, choices.group)]:
        lines.append(f"Left out of the features, with the reasons in the file: {', '.join(left_out)}.")
    if not (choices.label and choices.group):
        return "\n".join([*lines, "Fill in the lines marked TO DO, or run this again with --label and --group."])
    lines += [f"Guessed, so check it: {key} = {as_toml(getattr(choices, key))}" for key in choices.guessed]
    if {"favorable", "privileged"} <= set(choices.guessed):
        lines.append("The privileged are those with that outcome most often: if it is wrong, so are they.")
    try:
        with talking(quiet=True):
            load_workload(Study.from_file(out))
    except StudyError as error:
        raise StudyError("\n".join([*lines, "It is not ready to run:", str(error)])) from None
    return "\n".join([*lines, f"Next: fairmiss plan {as_argument(out)}"])
