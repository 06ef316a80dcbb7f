"""A whole study, from a file or from Python."""

import math
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import PrivateAttr, ValidationError, ValidationInfo, field_validator

from fairmiss.catalogue.cards import CARD_NAMES, has_card
from fairmiss.errors import Problems, StudyError, unknown
from fairmiss.spec.base import Section, as_list, explain
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spec.decompose import Decompose
from fairmiss.spec.describing import describe
from fairmiss.spec.ensembles import Ensembles
from fairmiss.spec.grid import Grid, Split
from fairmiss.spec.imputers import IMPUTERS, Imputer
from fairmiss.spec.mechanisms import MECHANISMS, Mechanism
from fairmiss.spec.models import MITIGATORS, MODELS, Model

MOST_CELLS = 5_000_000
_BUILT_IN: dict[str, Any] = {"dataset": CARD_NAMES, "mechanism": MECHANISMS, "imputer": IMPUTERS, "model": MODELS}


def _with_parts(table: Any, tables: dict[str, Any]) -> Any:
    """Put the tables themselves in place of their names, in a mixture or an ensemble. None can be a part of itself."""

    def found(part: Any) -> Any:
        if not isinstance(part, str) or part not in tables:
            return part
        return _with_parts(tables[part], {name: each for name, each in tables.items() if name != part})

    if not isinstance(table, dict):
        return table
    lists = {key: list(map(found, as_list(table[key]))) for key in ("parts", "members") if table.get(key)}
    return table | lists | ({"final": found(table["final"])} if table.get("final") else {})


def _parts_of(table: Any) -> list[Any]:
    return [each for part in getattr(table, "parts", None) or [] for each in (part, *_parts_of(part))]


class Study(Section):
    """The study file's tables, as keyword arguments. A dataset may give a DataFrame as `data` in place of `path`.

    >>> Study(
    ...     grid={"datasets": ["loans"], "mechanisms": ["young"], "rates": [0.3], "models": ["logistic"], "seeds": 10},
    ...     dataset={"loans": {"data": frame, "label": "approved", "favorable": 1, "group": "sex",
    ...                        "privileged": "male", "incomplete": ["income"]}},
    ...     mechanism={"young": MAR(on="age", shape="left")},
    ... )
    """

    grid: Grid
    split: Split = Split()
    dataset: dict[str, DatasetSpec] = {}
    mechanism: dict[str, Mechanism] = {}
    imputer: dict[str, Imputer] = {}
    model: dict[str, Model] = {}
    ensembles: Ensembles = Ensembles()
    decompose: Decompose = Decompose()
    _file: Path | None = PrivateAttr(default=None)
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    def __init__(self, _file: Path | None = None, /, **tables: Any) -> None:
        try:
            super().__init__(**tables)
        except ValidationError as error:
            raise explain(error, str(_file or "Study")) from None
        if _file:
            self._file, self._folder = _file, _file.absolute().parent
        self._check_grid()

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        file = Path(path)
        try:
            tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise StudyError(f"{file}: cannot read the study file ({error.strerror}). Check the path.") from None
        except UnicodeDecodeError:
            raise StudyError(f"{file}: this is not UTF-8 text. Give a study file in TOML, saved as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            hint = "Text goes in double quotes, a path with backslashes in single quotes, and true in lower case."
            raise StudyError(f"{file}: this is not valid TOML. {error}. {hint}") from None
        return cls(file, **tables)

    @classmethod
    def of(cls, study: "Study | str | PathLike[str]") -> "Study":
        return study if isinstance(study, Study) else cls.from_file(study)

    @field_validator("dataset", mode="before")
    @classmethod
    def _fill_in_card(cls, tables: Any) -> Any:
        """A table with a name from the catalogue starts from that card, unless it has a label of its own."""

        def filled(name: str, table: Any) -> Any:
            return (
                {"use": name} | table if isinstance(table, dict) and "label" not in table and has_card(name) else table
            )

        return {name: filled(name, table) for name, table in tables.items()} if isinstance(tables, dict) else tables

    @field_validator("mechanism", "imputer", "model", mode="before")
    @classmethod
    def _fill_in_use(cls, tables: Any, info: ValidationInfo) -> Any:
        """A table with a built-in name tunes that built-in, and an estimator stands for a table that uses it."""

        def filled(name: str, table: Any) -> Any:
            if hasattr(table, "get_params"):
                return {"use": table}
            return (
                {"use": name} | table if isinstance(table, dict) and name in _BUILT_IN[str(info.field_name)] else table
            )

        if not isinstance(tables, dict):
            return tables
        tables = {name: filled(name, table) for name, table in tables.items()}
        return {
            name: _with_parts(table, {key: each for key, each in tables.items() if key != name})
            for name, table in tables.items()
        }

    def _check_grid(self) -> None:
        problems = self.problems()
        for kind, built_in in _BUILT_IN.items():
            tables = getattr(self, kind)
            for name in self._listed(kind):
                is_known = has_card(name) if kind == "dataset" else kind != "mechanism" and "." in name
                if not name or (name not in tables and name not in built_in and not is_known):
                    mend = f" Or define it in a table [{kind}.{name}]."
                    if kind == "model" and name in MITIGATORS:
                        mend = f' It acts on a model: add [model.{name}] with use = "tree" and mitigator = "{name}".'
                    problems.add(f"[grid] {kind}s", unknown(kind, name, [*tables, *built_in]) + mend)
        for name, mechanism in self.mechanism.items():
            if MECHANISMS.get(name, mechanism.use) != mechanism.use:
                problems.add(
                    f"[mechanism.{name}] use", f"a mechanism named {name} cannot be {mechanism.use}. Rename it."
                )
        for name in self.grid.datasets:
            if self.grid.mechanisms and name in self.dataset and not self.dataset[name].incomplete:
                problems.add(f"[dataset.{name}] incomplete", "the grid adds holes, so list the columns that get them.")
        cells = math.prod(len(values) or 1 for key, values in self.grid if key != "test_mechanisms") * (
            self.split.folds or 1
        )
        if cells > MOST_CELLS:
            problems.add(
                "[grid]", f"{cells:,} cells are past the limit of {MOST_CELLS:,}. Split it into several studies."
            )
        problems.raise_any()

    def _listed(self, kind: str) -> list[str]:
        names = getattr(self.grid, f"{kind}s")
        return list(dict.fromkeys(names + self.grid.test_mechanisms)) if kind == "mechanism" else names

    def unused_tables(self) -> list[str]:
        """The tables that the grid does not name, and that are no part of one that it does."""
        unused = []
        for kind in _BUILT_IN:
            tables, listed = getattr(self, kind), self._listed(kind)
            parts = [part for name in listed for part in _parts_of(tables.get(name))]
            unused += [
                f"[{kind}.{name}]" for name, table in tables.items() if name not in listed and table not in parts
            ]
        return unused

    def with_tables(self, **tables: Any) -> "Study":
        """A copy with these tables replaced, and checked again. Its paths start from the same folder."""
        study = Study(self._file, **dict(self) | tables)
        study._folder = self._folder
        return study

    def problems(self) -> Problems:
        return Problems(str(self._file or "Study"))

    @property
    def name(self) -> str | None:
        return self._file.stem if self._file else None

    @property
    def default_folder(self) -> Path:
        return Path("outputs", self.name or "study")

    def locate(self, path: Path) -> Path:
        return self._folder / path.expanduser()

    @property
    def datasets(self) -> dict[str, DatasetSpec]:
        return {
            name: self.dataset.get(name) or DatasetSpec.model_validate({"use": name}) for name in self.grid.datasets
        }

    @property
    def mechanisms(self) -> dict[str, Mechanism]:
        """Those for training rows, then those for test rows alone."""
        return {name: self.mechanism.get(name) or Mechanism(use=name) for name in self._listed("mechanism")}

    @property
    def imputers(self) -> dict[str, Imputer]:
        return {name: self.imputer.get(name) or Imputer(use=name) for name in self.grid.imputers}

    @property
    def models(self) -> dict[str, Model]:
        return {name: self.model.get(name) or Model(use=name) for name in self.grid.models}

    def resolved(self) -> dict[str, Any]:
        """What each name in the grid stands for, with the defaults filled in, as plain JSON values."""
        tables = {
            "grid": dict(self.grid),
            "split": self.split.model_dump(exclude={"test_size" if self.split.folds else "folds"}),
            "dataset": {name: dataset.model_dump() for name, dataset in self.datasets.items()},
            "mechanism": {name: mechanism.model_dump() for name, mechanism in self.mechanisms.items()},
            "imputer": {name: dict(each) | {"params": each.all_params} for name, each in self.imputers.items()},
            "model": {name: dict(each) | {"params": each.all_params} for name, each in self.models.items()},
        }
        return describe(tables)
