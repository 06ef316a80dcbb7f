"""The journal: every finished fit of an output folder, kept in SQLite as it arrives. The cube is a view of it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairmiss.errors import StudyError
from fairmiss.running.definitions import Definitions
from fairmiss.running.pool import Result
from fairmiss.running.workload import Cell, Record

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE definitions (dataset TEXT, kind TEXT, name TEXT, definition TEXT, PRIMARY KEY (dataset, kind, name));
CREATE TABLE versions (id INTEGER PRIMARY KEY, versions TEXT UNIQUE);
CREATE TABLE fits (
    dataset TEXT, mechanism TEXT, rate REAL, imputer TEXT, model TEXT, seed INTEGER,
    failed INTEGER, versions INTEGER, record TEXT,
    UNIQUE (seed, dataset, mechanism, rate, imputer, model)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_CELL = ", ".join(Cell._fields)


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def definitions(self) -> Definitions:
        rows = self._connection.execute("SELECT dataset, kind, name, definition FROM definitions")
        return {(dataset, kind, name): json.loads(definition) for dataset, kind, name, definition in rows}

    def count_depending_on(self, key: tuple[str, str, str]) -> int:
        condition, values = _depending_on(*key)
        return self._connection.execute(
            f"SELECT count(*) FROM fits WHERE NOT failed AND {condition}", values
        ).fetchone()[0]

    def redefine(self, definitions: Definitions) -> None:
        """Store definitions and, in the same transaction, drop the fits that were made under other ones."""
        with self._connection:
            for key, definition in definitions.items():
                condition, values = _depending_on(*key)
                self._connection.execute(f"DELETE FROM fits WHERE {condition}", values)
                self._connection.execute("REPLACE INTO definitions VALUES (?, ?, ?, ?)", (*key, json.dumps(definition)))

    def add(self, results: Iterable[Result]) -> None:
        """Store results in one transaction, which is on the disk when this returns."""
        with self._connection:
            for cell, record, versions in results:
                libraries = json.dumps(versions)
                self._connection.execute("INSERT OR IGNORE INTO versions (versions) VALUES (?)", (libraries,))
                self._connection.execute(
                    "REPLACE INTO fits VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT id FROM versions WHERE versions = ?), ?)",
                    (*cell, "failure" in record, libraries, json.dumps(record, separators=(",", ":"))),
                )

    def finished_cells(self, but_for: Definitions) -> Iterator[tuple[Any, ...]]:
        """Each cell that is done and that `redefine(but_for)` would keep.

        After it come the number of its library versions and, as JSON, the keys of its levels and its extra test sets.
        """
        stale: set[int] = set()
        for key in but_for:
            condition, values = _depending_on(*key)
            stale.update(
                row for (row,) in self._connection.execute(f"SELECT rowid FROM fits WHERE {condition}", values)
            )
        strict_json = "replace(replace(record, 'NaN', '0'), 'Infinity', '0')"
        scored = f"json_extract({strict_json}, '$.levels', '$.extra_tests')"
        rows = self._connection.execute(f"SELECT rowid, {_CELL}, versions, {scored} FROM fits WHERE NOT failed")
        return (row[1:] for row in rows if row[0] not in stale)

    def fits(self) -> Iterator[tuple[Cell, int, Record]]:
        """Each stored cell, the number of its library versions, and its record."""
        for *cell, versions, record in self._connection.execute(f"SELECT {_CELL}, versions, record FROM fits"):
            yield Cell(*cell), versions, json.loads(record)

    def record(self, cell: Cell) -> Record | None:
        condition = " AND ".join(f"{name} = ?" for name in Cell._fields)
        row = self._connection.execute(f"SELECT record FROM fits WHERE {condition}", cell).fetchone()
        return json.loads(row[0]) if row else None

    def versions(self) -> dict[int, dict[str, str]]:
        return {number: json.loads(text) for number, text in self._connection.execute("SELECT * FROM versions")}


def _depending_on(dataset: str, kind: str, name: str) -> tuple[str, tuple[str, ...]]:
    return (f"dataset = ? AND {kind} = ?", (dataset, name)) if kind in Cell._fields else ("dataset = ?", (dataset,))


def refuse_if_newer(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise StudyError(
            f"{path} has format version {version}, and this fairmiss knows up to {FORMAT_VERSION}. "
            "Upgrade fairmiss, or choose another folder with --out."
        )


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open or start a journal, and hold its lock, which the system lifts however this process ends."""
    connection = None
    try:
        connection = sqlite3.connect(path, timeout=0)
        # Exclusive, the write-ahead log needs no shared memory, and so works on a network disk.
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        refuse_if_newer(version, path)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE; COMMIT;")
        if not version:
            connection.executescript(_SCHEMA)
        yield Journal(connection)
    except sqlite3.DatabaseError as error:
        raise StudyError(_explain(error, path)) from None
    finally:
        if connection:
            connection.close()


def _explain(error: sqlite3.DatabaseError, path: Path) -> str:
    code = error.sqlite_errorcode & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return f"Another run is using {path.parent}. Wait for it to end, or choose another folder with --out."
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"{path} is damaged ({error}). Restore it from a copy, or choose another folder with --out."
    return f"Cannot write {path} ({error}). Finished fits are kept: free some space or allow writing, and run again."
