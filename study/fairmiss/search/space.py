"""What the search tries: candidates in step 1 and set-ups in step 2, each as a model table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import ValidationError

from fairmiss.errors import StudyError, quoted
from fairmiss.spec.base import explain
from fairmiss.spec.describing import describe
from fairmiss.spec.models import ALL_MITIGATORS, IN_ESTIMATOR, Model
from fairmiss.spec.study import Study

Table = dict[str, Any]


class Candidate(NamedTuple):
    """One setting of one mitigator."""

    mitigator: str
    params: dict[str, Any]

    @property
    def stage(self) -> str:
        return str(ALL_MITIGATORS[self.mitigator].stage)

    @property
    def name(self) -> str:
        settings = (f"{key}={quoted(describe(self.params[key]))}" for key in sorted(self.params))
        return " ".join([self.mitigator, *settings]).replace('"', "")

    @property
    def table(self) -> Table:
        return {"use": self.mitigator} | ({"params": self.params} if self.params else {})


class Architecture(NamedTuple):
    ensemble: str = "none"
    size: int = 1
    passthrough: bool = False

    @property
    def has_members(self) -> bool:
        return self.ensemble in ("voting", "stacking")

    @property
    def name(self) -> str:
        if self.has_members:
            return self.ensemble + "_passthrough" * self.passthrough
        return "alone" if self.ensemble == "none" else f"{self.ensemble}_{self.size}"


class Setup(NamedTuple):
    """It names a stage and not a mitigator, so that it has the same role on every dataset."""

    architecture: Architecture
    stage: str = "none"
    level: str = "none"

    def spelt_with(self, mitigator: str) -> str:
        inner = self.architecture.name
        if self.stage == "none":
            return inner
        if self.level == "ensemble":
            return f"{mitigator}({inner})"
        return f"{inner}({'final ' * (self.level == 'final')}{mitigator})"

    @property
    def name(self) -> str:
        return self.spelt_with(self.stage)


class Recipe(NamedTuple):
    """A set-up with a dataset's winners put in. Its name says which, so a new winner never meets an old one's fits."""

    name: str
    table: Table
    mitigator: str = ""


@dataclass(frozen=True)
class Space:
    study: Study

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        options = self.study.ensembles
        found = [Candidate(name, params) for name in options.mitigators for params in options.settings_of(name)]
        return {candidate.name: candidate for candidate in found}

    @cached_property
    def stages(self) -> list[str]:
        present = {candidate.stage for candidate in self.candidates.values()}
        return [stage for stage in ("pre", "in", "post") if stage in present]

    @cached_property
    def setups(self) -> list[Setup]:
        options = self.study.ensembles
        architectures = [
            Architecture(),
            *(Architecture(kind, size) for kind in ("bagging", "boosting") for size in sorted(getattr(options, kind))),
            *[Architecture("voting", len(options.members))] * options.voting,
            *(Architecture("stacking", len(options.members), each) for each in options.passthrough if options.stacking),
        ]
        setups = []
        for each in architectures:
            setups += [Setup(each), *(Setup(each, stage, "estimator") for stage in self.stages)]
            if each.ensemble != "none":
                setups += [Setup(each, stage, "ensemble") for stage in self.stages if stage != "in"]
            if each.passthrough:  # Without the features, a final estimator has no group to be fair to.
                setups += [Setup(each, stage, "final") for stage in self.stages]
        return setups

    def alone(self, candidate: Candidate) -> Recipe:
        return Recipe(candidate.name, _mitigated(self._parts["estimator"][0], candidate), candidate.name)

    def recipe(self, setup: Setup, ranked: list[Candidate]) -> Recipe | None:
        """`ranked` is the stage's usable candidates on one dataset, best first. None if they are too few."""
        architecture, table = setup.architecture, self._unmitigated(setup.architecture)
        if setup.stage == "none":
            return Recipe(setup.name, table)
        if not ranked:
            return None
        best, used = ranked[0], ranked[0].name
        if architecture.ensemble == "none":
            return self.alone(best)
        if setup.level == "final":
            table |= {"final": _mitigated(table["final"], best)}
        elif setup.stage != "in":
            table = _mitigated(table, best) | {"level": setup.level}
        elif architecture.has_members:
            # Copies of one model would have nothing to vote on, so the runners-up join the winner.
            members = ranked[: architecture.size]
            if len(members) < 2:
                return None
            table |= {"members": [each.table for each in members]}
            used = " + ".join(each.name for each in members)
        else:
            table = best.table | {key: value for key, value in table.items() if key.startswith("ensemble")}
        return Recipe(setup.spelt_with(used), table, used)

    def _unmitigated(self, architecture: Architecture) -> Table:
        kind, (estimator,) = architecture.ensemble, self._parts["estimator"]
        if kind == "none":
            return dict(estimator)
        if architecture.has_members:
            table: Table = {"ensemble": kind, "members": self._parts["members"]}
        else:
            table = estimator | {"ensemble": kind, "ensemble_size": architecture.size}
        if kind == "stacking":
            table |= {"final": self._parts["final"][0], "passthrough": architecture.passthrough}
        params = self.study.ensembles.ensemble_params.get(kind)
        return table | ({"ensemble_params": params} if params else {})

    @cached_property
    def _parts(self) -> dict[str, list[Table]]:
        options, problems = self.study.ensembles, self.study.problems()
        given = {"estimator": [options.estimator], "members": options.members, "final": [options.final]}
        parts = {}
        for key, models in given.items():
            with problems.at(f"[ensembles] {key}"):
                is_default = key not in options.model_fields_set
                parts[key] = [self._tuned(model) if is_default else self._plain_table(model) for model in models]
        problems.raise_any()
        return parts

    def _tuned(self, built_in: str) -> Table:
        """A default takes only the parameters of its table, which may have been written for a grid."""
        table = self.study.model.get(built_in)
        return {"use": built_in} | (
            {"params": table.params} if table and table.use == built_in and table.params else {}
        )

    def _plain_table(self, given: Any) -> Table:
        given = self.study.model.get(given, given) if isinstance(given, str) else given
        try:
            model = Model.model_validate(given if isinstance(given, dict | Model) else {"use": given})
        except ValidationError as error:
            raise StudyError(str(explain(error, "")).removeprefix("use").lstrip(": ")) from None
        if extras := sorted(key for key in model.model_fields_set - {"use", "params"}):
            raise StudyError(
                f"the search adds mitigators and ensembles to a plain model. Take out {', '.join(extras)}."
            )
        if str(model.use) in IN_ESTIMATOR:
            raise StudyError(f"{model.use} is itself a mitigator. List it in mitigators, and give a plain model here.")
        return {"use": model.use} | ({"params": model.params} if model.params else {})


def _mitigated(table: Table, candidate: Candidate) -> Table:
    return candidate.table if candidate.stage == "in" else table | {"mitigator": candidate.table}
