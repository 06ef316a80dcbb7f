"""The reference engine: AIF360's own class. This is the only place that imports AIF360 or TensorFlow."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairmiss.adversarial.layout import Weights
from fairmiss.adversarial.settings import Settings

_SCOPE = "debiasing"
#: AIF360's variables, in the order of `Weights`.
VARIABLES = [
    *(f"{_SCOPE}/classifier_model/{name}" for name in ("W1", "b1", "W2", "b2")),
    *(f"{_SCOPE}/adversary_model/{name}" for name in ("c", "W2", "b2")),
]


def require_tensorflow() -> None:
    if find_spec("tensorflow") is None:
        raise ImportError(
            'engine = "tensorflow" needs TensorFlow, which is not installed. Install fairmiss with its extra: '
            'run `pip install ".[tensorflow]"` in the fairmiss folder, or `pip install tensorflow`.'
        )


@contextmanager
def _contained() -> Iterator[None]:
    """AIF360 prints, logs each optional package that it lacks, and reseeds NumPy's global generator."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    random_state = np.random.get_state()  # noqa: NPY002
    disabled_level, handler = logging.root.manager.disable, logging.NullHandler()
    logging.root.addHandler(handler)  # With no handler, `logging.warning` would install one for good.
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled_level)
        logging.root.removeHandler(handler)
        np.random.set_state(random_state)  # noqa: NPY002


@contextmanager
def fitted_aif360(X: Any, targets: np.ndarray, settings: Settings, seed: int) -> Iterator[Any]:
    """AIF360's fitted model, with a graph and a one-thread session of its own."""
    require_tensorflow()
    with _contained():
        import tensorflow.compat.v1 as tf
        from aif360.algorithms.inprocessing import AdversarialDebiasing
        from aif360.datasets import BinaryLabelDataset

        frame = pd.DataFrame(targets, columns=["label", "group"])
        dataset = BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["group"])
        # Set afterwards, because the constructor would make the group a feature.
        dataset.features = X.toarray() if sparse.issparse(X) else X
        threads = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
        with tf.Graph().as_default(), tf.Session(config=threads) as session:
            yield AdversarialDebiasing(
                unprivileged_groups=[{"group": 0}],
                privileged_groups=[{"group": 1}],
                scope_name=_SCOPE,
                sess=session,
                seed=seed,
                adversary_loss_weight=settings.adversary_weight,
                num_epochs=settings.epochs,
                batch_size=settings.batch_size,
                classifier_num_hidden_units=settings.units,
                debias=settings.debias,
            ).fit(dataset)


def read_weights(model: Any) -> Weights:
    """Copy the weights out of the session, which can be neither pickled nor shared."""
    variables = {variable.op.name: variable for variable in model.sess.graph.get_collection("trainable_variables")}
    hidden, *others = model.sess.run([variables[name] for name in VARIABLES if name in variables])
    if not model.debias:
        others += [np.ones(1), np.zeros(3), np.zeros(1)]
    hidden_bias, output, output_bias, sharpness, adversary, adversary_bias = map(np.ravel, others)
    return Weights(hidden, hidden_bias, output, output_bias[0], sharpness[0], adversary, adversary_bias[0])
