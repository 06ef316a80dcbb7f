"""The search as a kind of study, on the shared runner."""

import logging
import re
from dataclasses import replace
from os import PathLike
from typing import Unpack

import xarray as xr

from fairmiss.cube.ledger import Ledger
from fairmiss.errors import StudyError, unknown
from fairmiss.running.definitions import describe_change
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Files, Kind, Step
from fairmiss.running.runner import Options, conduct
from fairmiss.running.workload import Workload, load_workload
from fairmiss.search.assembly import assemble
from fairmiss.search.sampling import capped
from fairmiss.search.scores import Outcome, judge, read_scores
from fairmiss.search.space import Recipe, Space
from fairmiss.spec.imputers import IMPUTERS
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")


class _Testing(Workload):
    SCORES_TRAINING = False


class Search(Kind):
    files = Files.named("ensembles")
    space: Space

    def first_step(self, study: Study) -> Step:
        """The candidates, and the unmitigated ensembles: a fault in one then shows at once, and not in step 2."""
        space = self.space = Space(study)
        _check_imputer(study)
        unmitigated = Outcome({}, {}).recipes(space).values()
        grid = _as_grid(study, [*map(space.alone, space.candidates.values()), *filter(None, unmitigated)])
        workload, problems, datasets = load_workload(grid), study.problems(), {}
        for name, dataset in workload.datasets.items():
            with problems.at(f"[ensembles] max_rows on {name}"):
                datasets[name] = capped(dataset, study.ensembles.max_rows)
        problems.raise_any()
        _introduce(space)
        return Step.of(grid, replace(_Testing(**vars(workload)), datasets=datasets))

    def next_step(self, steps: list[Step], journal: Journal) -> Step | None:
        if len(steps) > 1:
            return None
        outcomes = self._outcomes(steps[0], journal)
        for dataset, outcome in outcomes.items():
            winners = (f"{best[0].name if best else 'none'} ({stage})" for stage, best in outcome.ranked.items())
            log.info("Best on %s: %s.", dataset, ", ".join(winners))
        if step := self._second_step(steps[0], outcomes):
            log.info("Step 2: the winners, with each ensemble and level.")
        return step

    def assemble(self, steps: list[Step], journal: Journal) -> xr.Dataset:
        # Stopped in step 1, a search that was being extended still has its earlier fits of step 2.
        if len(steps) == 1 and (step := self._second_step(steps[0], self._outcomes(steps[0], journal))):
            stored = journal.definitions()
            for (dataset, kind, name), definition in step.definitions.items():
                if kind == "model" and describe_change(stored.get((dataset, kind, name), {}), definition):
                    step.agenda.leave_out(dataset, name)
            steps = [*steps, step]
        return assemble(self.space, steps, journal)

    def _outcomes(self, first: Step, journal: Journal) -> dict[str, Outcome]:
        scores = read_scores(first.agenda, Ledger(journal))
        return {dataset: judge(self.space, scores, dataset) for dataset in first.agenda.datasets}

    def _second_step(self, first: Step, outcomes: dict[str, Outcome]) -> Step | None:
        wanted = {}
        for dataset, outcome in outcomes.items():
            possible = filter(None, outcome.recipes(self.space).values())
            wanted[dataset] = {recipe.name: recipe for recipe in possible if recipe.name not in first.agenda.models}
        if not any(wanted.values()):
            return None
        grid = _as_grid(self.space.study, [recipe for recipes in wanted.values() for recipe in recipes.values()])
        step = Step.of(grid, replace(first.workload, models=grid.models))
        for dataset, recipes in wanted.items():
            for model in grid.models.keys() - recipes.keys():
                step.agenda.leave_out(dataset, model)
                del step.definitions[dataset, "model", model]
        return step


def ensembles(
    study: Study | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> xr.Dataset:
    """Find each dataset's best mitigators, cross them with the ensembles, write `ensembles.nc` and return it.

    The datasets are those of the study's `[grid]`, and the options those of its `[ensembles]`. The parameters, and
    stopping and resuming, are as for `fairmiss.run`.
    """
    study = Study.of(study)
    try:
        return conduct(Search(), study, out, jobs, **options)
    except StudyError as error:
        raise StudyError(_in_the_users_terms(str(error))) from None


def _in_the_users_terms(message: str) -> str:
    """The runner sees a grid, whose split and models the user gave in `[ensembles]`."""
    message = re.sub(r"\[model\.(.+?)\](?=[: ])", r"[ensembles], in \1", message)
    message = re.sub(r"(\[dataset\..+?\])(?=: rows was)", r"\1 or [ensembles] max_rows", message)
    return message.replace("[split]", "[ensembles] folds").replace("Change the split", "Ask for fewer folds")


def _as_grid(study: Study, recipes: list[Recipe]) -> Study:
    options, models = study.ensembles, {recipe.name: recipe.table for recipe in recipes}
    return study.with_tables(
        grid={
            "datasets": study.grid.datasets,
            "imputers": options.imputer,
            "models": list(models),
            "seeds": options.trials,
        },
        split={"folds": options.folds},
        mechanism={},
        model=models,
    )


def _check_imputer(study: Study) -> None:
    name, known, problems = study.ensembles.imputer, [*study.imputer, *IMPUTERS], study.problems()
    if name not in known and "." not in name:
        problems.add("[ensembles] imputer", unknown("imputer", name, known))
    problems.raise_any()


def _introduce(space: Space) -> None:
    study, options = space.study, space.study.ensembles
    ignored = [f"[grid] {key}" for key in study.grid.model_dump(exclude_unset=True) if key != "datasets"]
    if ignored := ignored + ["[split]"] * bool(study.split.model_fields_set):
        log.info("The search takes its options from [ensembles], and does not use %s.", ", ".join(ignored))
    sizes = len(space.candidates), len(space.setups), options.trials, options.folds
    log.info("Candidates: %s. Set-ups: %s. Trials: %s, of %s folds.", *sizes)
    log.info("Step 1: each candidate alone, and each ensemble unmitigated.")
