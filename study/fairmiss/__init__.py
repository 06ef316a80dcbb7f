"""What missing data, and the way they are handled, do to a classifier's fairness.

This package runs studies and writes cubes. `fairmiss_analysis` reads them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairmiss.adversarial.estimator import AdversarialDebiasing
    from fairmiss.amputing import ampute
    from fairmiss.catalogue.clinic import generate_clinic
    from fairmiss.catalogue.complaints import generate_complaints
    from fairmiss.demonstration import demo, demo_study
    from fairmiss.errors import StudyError
    from fairmiss.running.planning import plan
    from fairmiss.running.runner import run
    from fairmiss.spec.mechanisms import MAR, MCAR, MNAR, NMAR, MAR_group_label, MAR_label, Mixture
    from fairmiss.spec.study import Study

# Each name is imported when first used, so that `fairmiss --help` loads no numerical library.
_HOMES = {
    "AdversarialDebiasing": "adversarial.estimator",
    "Reweighing": "mitigators.reweighing",
    "DisparateImpactRemover": "mitigators.disparate_impact_remover",
    "LFR": "mitigators.lfr",
    "GerryFair": "mitigators.gerryfair",
    "MetaFair": "mitigators.metafair",
    "PrejudiceRemover": "mitigators.prejudice_remover",
    "CalibratedEqualizedOdds": "mitigators.calibrated_equalized_odds",
    "EqualizedOdds": "mitigators.equalized_odds",
    "RejectOption": "mitigators.reject_option",
    "Bagging": "ensembling.bagging",
    "Boosting": "ensembling.boosting",
    "Voting": "ensembling.voting",
    "Stacking": "ensembling.stacking",
    "PerGroup": "ensembling.per_group",
    "decompose_estimator": "decomposition.estimator",
    "decompose_predictions": "decomposition.estimator",
    "fit_power_law": "decomposition.curves",
    "Study": "spec.study",
    "StudyError": "errors",
    "ampute": "amputing",
    "decompose": "decomposition.running",
    "diagnose": "diagnosis.running",
    "ensembles": "search.running",
    "demo": "demonstration",
    "demo_study": "demonstration",
    "generate_complaints": "catalogue.complaints",
    "generate_clinic": "catalogue.clinic",
    "plan": "running.planning",
    "run": "running.runner",
    **dict.fromkeys(["MAR", "MCAR", "MNAR", "NMAR", "Mixture", "MAR_group_label", "MAR_label"], "spec.mechanisms"),
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairmiss' has no attribute {name!r}")
    return getattr(import_module(f"fairmiss.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
