"""The label, the group and their product, as columns that help to explain the training rows' holes."""

import numpy as np

from fairmiss.imputers.base import Rows


def label_and_group(rows: Rows) -> np.ndarray:
    """A label of more than two numbers is one standardised column. Any other label, and the group, are dummies."""
    assert rows.labels is not None and rows.groups is not None
    classes, codes = np.unique(rows.labels, return_inverse=True)
    if len(classes) > 2 and classes.dtype.kind in "iuf":
        labels = (rows.labels[:, None] - rows.labels.mean()) / rows.labels.std()
    else:
        labels = codes[:, None] == np.arange(1, len(classes))
    groups = rows.groups[:, None] == np.arange(1, rows.groups.max() + 1)
    products = (labels[:, :, None] * groups[:, None, :]).reshape(len(labels), -1)
    return np.hstack([labels, groups, products], dtype=float)
