"""The compiled engine against AIF360's own TensorFlow graph."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from fairmiss import AdversarialDebiasing
from fairmiss.adversarial.adam import BETA1
from fairmiss.adversarial.forward import compute_logits
from fairmiss.adversarial.layout import Weights, find_dense_columns, pack_features, pack_weights, unpack_weights
from fairmiss.adversarial.reference import VARIABLES, fitted_aif360, read_weights
from fairmiss.adversarial.settings import Settings
from fairmiss.adversarial.strips import LANES
from fairmiss.adversarial.training import initial_weights, train


def table(rows, dense, levels, flags=0, seed=0):
    """Numbers, a one-hot column whose rarest levels miss most batches, and columns of zeros and ones.

    The label leans on the group.
    """
    random = np.random.default_rng(seed)
    group = random.random(rows) < 0.6
    numbers = random.normal(size=(rows, dense)) + 0.8 * group[:, None]
    level = random.geometric(0.15, rows) % max(levels, 1)
    label = random.random(rows) < expit(numbers[:, :2].sum(axis=1) + np.cos(level) - 1)
    X = np.hstack([numbers, np.eye(max(levels, 1))[level][:, :levels] * 1.5, random.random((rows, flags)) < 0.4])
    return X.astype(np.float32), np.column_stack([label, group]).astype(np.float32)


def train_compiled(weights, X, targets, settings):
    is_dense = find_dense_columns(X)
    matrix = pack_weights(weights, is_dense)
    work = train(matrix, pack_features(X, is_dense), targets, settings, np.random.default_rng(1))
    return work, lambda rows=matrix: unpack_weights(rows, is_dense, settings.units)


def adam_steps(model):
    """The graph's own updates, by variable."""
    steps = [op for op in model.sess.graph.get_operations() if op.type.endswith("ApplyAdam")]
    by_name = {op.inputs[0].op.name: op for op in steps}
    return [by_name[name] for name in VARIABLES if name in by_name]


def feed(model, X, targets, keep):
    return {
        model.features_ph: X,
        model.true_labels_ph: targets[:, :1],
        model.protected_attributes_ph: targets[:, 1:],
        model.keep_prob: keep,
    }


def dropout_bits(work, rows, units):
    row = np.arange(rows)
    return (work.kept[row // 32, :units] >> (row % 32)[:, None] & 1).astype(np.float32)


@pytest.mark.parametrize(
    ("rows", "dense", "levels", "flags", "units", "debias"),
    [
        (128, 3, 30, 0, 200, True),
        (128, 90, 0, 0, 200, True),
        (77, 0, 40, 0, 451, True),
        (128, 5, 9, 0, 7, False),
        (301, 40, 50, 14, 230, True),
    ],
)
def test_gradients_equal_tensorflows_on_the_same_weights_batch_and_dropout(rows, dense, levels, flags, units, debias):
    X, targets = table(rows, dense, levels, flags)
    settings = Settings(epochs=1, batch_size=rows, units=units, debias=debias, adversary_weight=0.1)
    # A few steps in, so that no bias is still zero.
    with fitted_aif360(X, targets, settings._replace(epochs=20), seed=3) as model:
        work, unpack = train_compiled(read_weights(model), X, targets, settings)
        order = work.epoch.order
        (uniform,) = [
            op for op in model.sess.graph.get_operations() if "dropout" in op.name and op.type == "RandomUniform"
        ]
        inputs = feed(model, X[order], targets[order], 0.8) | {
            uniform.outputs[0]: 0.9 * dropout_bits(work, rows, units)
        }
        expected = model.sess.run([step.inputs[-1] for step in adam_steps(model)], inputs)

    # After one step from rest, Adam's stored mean is the gradient times a constant.
    gradients = unpack(work.moments[0] / (BETA1 * (1 - BETA1)))
    assert len(expected) == (7 if debias else 4)
    for name, ours, theirs in zip(Weights._fields, gradients, expected, strict=False):
        scale = np.abs(theirs).max()
        assert scale > 1e-7, name
        np.testing.assert_allclose(np.ravel(ours), theirs.ravel(), atol=1e-4 * scale + 1e-8, err_msg=name)


@pytest.mark.parametrize(("rows", "batch_size", "epochs"), [(1000, 128, 3), (700, 2, 3)])
def test_weights_follow_tensorflows_through_whole_epochs(rows, batch_size, epochs):
    """This covers Adam, the idle steps of rare levels, the partial batch and, past 1,000 steps, the rate's decay."""
    X, targets = table(rows, 2, 40)
    settings = Settings(0, batch_size, units=16, debias=True, adversary_weight=0.1, keep_probability=1.0)
    with fitted_aif360(X, targets, settings, seed=0) as model:
        start = read_weights(model)
        # AIF360 makes the classifier's step, then the adversary's.
        steps = [op for op in model.sess.graph.get_operations() if op.name in ("debiasing/Adam", "debiasing/Adam_1")]
        for done in range(1, epochs + 1):
            work, unpack = train_compiled(start, X, targets, settings._replace(epochs=done))
            for batch in work.epoch.order[: rows - rows % batch_size].reshape(-1, batch_size):
                model.sess.run(steps, feed(model, X[batch], targets[batch], 1.0))
        expected = read_weights(model)

    for name, ours, theirs, before in zip(Weights._fields, unpack(), expected, start, strict=True):
        assert np.abs(ours - theirs).max() < 1e-3 * np.abs(theirs - before).max(), name


@pytest.mark.parametrize("seed", range(12))
def test_the_weights_do_not_depend_on_which_columns_are_taken_as_dense(seed):
    """Rows have up to 60 entries or none, and one column holds only 0 and 1 until its last row."""
    random = np.random.default_rng(seed)
    rows, batch_size, units = random.integers([200, 1, 1], [300, 200, 420])
    X, targets = table(rows, *random.integers(2, 30, 3), seed=seed)
    X[random.random(rows) < 0.1], X[-1, -1] = 0, 2
    start, settings = initial_weights(X.shape[1], units, random), Settings(1, int(batch_size), int(units), True, 0.1)

    def trained(is_dense):
        matrix = pack_weights(start, is_dense)
        train(matrix, pack_features(X, is_dense), targets, settings, np.random.default_rng(seed))
        return unpack_weights(matrix, is_dense, units).hidden

    all_sparse = trained(np.zeros(X.shape[1], bool))
    for share in (0.5, 1):
        # Not the largest difference, since rounding may tip one gate and Adam magnifies a gradient near 0.
        difference = np.abs(trained(random.random(X.shape[1]) < share) - all_sparse)
        assert np.quantile(difference, 0.99) < 1e-3 * np.abs(all_sparse - start.hidden).max()


def test_scores_equal_tensorflows_for_the_same_weights():
    X, targets = table(301, 50, 20)
    with fitted_aif360(X, targets, Settings(5, 128, 200, True, 0.1), seed=0) as model:
        weights, expected = read_weights(model), model.sess.run(model.pred_labels, feed(model, X, targets, 1.0))
    is_dense = find_dense_columns(X)
    logits = compute_logits(pack_weights(weights, is_dense), pack_features(X, is_dense))
    np.testing.assert_allclose(expit(logits), expected.ravel(), atol=1e-5)


def test_initial_weights_are_distributed_as_tensorflows():
    X, targets = table(128, 30, 0)
    with fitted_aif360(X, targets, Settings(0, 128, 200, True, 0.1), seed=0) as model:
        theirs = read_weights(model)
    ours = initial_weights(30, 200, np.random.default_rng(0))
    assert stats.ks_2samp(ours.hidden.ravel(), theirs.hidden.ravel()).pvalue > 0.001
    assert stats.ks_2samp(ours.output, theirs.output).pvalue > 0.001
    assert (ours.sharpness, ours.output_bias, ours.adversary_bias) == (theirs.sharpness, 0, 0)


def test_dropout_keeps_four_in_five_independently_of_row_unit_and_step():
    X, targets = table(4096, 1, 0)
    start = initial_weights(1, 200, np.random.default_rng(0))
    first, second = (
        dropout_bits(train_compiled(start, X, targets, Settings(steps, 4096, 200, True, 0.1))[0], 4096, 200)
        for steps in (1, 2)
    )
    error = 1 / np.sqrt(first.size)
    assert abs(first.mean() - 0.8) < 4 * 0.4 * error
    for neighbour in (np.roll(first, 1, 0), np.roll(first, 32, 0), np.roll(first, 1, 1), np.roll(first, 2, 1), second):
        assert abs(np.corrcoef(first.ravel(), neighbour.ravel())[0, 1]) < 4 * error


def test_every_order_of_the_rows_is_equally_likely():
    X, targets = table(4, 1, 0)
    features, settings = pack_features(X, np.array([True])), Settings(1, 4, 1, False, 0.0)
    random = np.random.default_rng(0)
    matrix = pack_weights(initial_weights(1, 1, random), np.array([True]))
    orders = [train(matrix, features, targets, settings, random).epoch.order for _ in range(2400)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.001


def test_the_engines_accuracy_and_gaps_agree_within_monte_carlo_error():
    X, targets = table(12_000, 3, 12)
    (label, group), fit_rows = targets.T.astype(bool), 2000

    def outcomes(**params):
        model = AdversarialDebiasing(**params).fit(X[:fit_rows], label[:fit_rows], sensitive_features=group[:fit_rows])
        predicted, truth, privileged = model.predict(X[fit_rows:]), label[fit_rows:], group[fit_rows:]
        parity = predicted[~privileged].mean() - predicted[privileged].mean()
        opportunity = predicted[~privileged & truth].mean() - predicted[privileged & truth].mean()
        return (predicted == truth).mean(), parity, opportunity

    compiled = np.array([outcomes(random_state=seed) for seed in range(100)])
    reference = np.array([outcomes(random_state=seed, engine="tensorflow") for seed in range(24)])
    no_adversary = np.array([outcomes(random_state=seed, debias=False) for seed in range(100)])
    assert (stats.ttest_ind(compiled, reference, equal_var=False).pvalue > 0.003).all()
    # The comparison has the power to see an engine that left the adversary out.
    assert (stats.ttest_ind(no_adversary, reference, equal_var=False).pvalue[1:] < 0.003).all()


@pytest.mark.skipif(LANES < 8, reason="this processor cannot run AVX2 code")
@pytest.mark.parametrize("features", ["+avx,+avx2,+fma", ""], ids=["avx2", "128-bit"])
def test_processors_with_narrower_vectors_train_the_same_weights(features, tmp_path):
    X, targets = table(500, 45, 25, flags=9)
    np.savez(tmp_path / "table.npz", X=X, targets=targets)
    script = (
        "import numpy as np, fairmiss, fairmiss.adversarial.strips as strips; table = np.load('table.npz');"
        "label, group = table['targets'].T; assert strips.LANES < 16;"
        "model = fairmiss.AdversarialDebiasing(num_epochs=2, random_state=0);"
        "np.save('logits', model.fit(table['X'], label, sensitive_features=group).decision_function(table['X']))"
    )
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | narrow, check=True)
    model = AdversarialDebiasing(num_epochs=2, random_state=0).fit(X, targets[:, 0], sensitive_features=targets[:, 1])
    np.testing.assert_allclose(np.load(tmp_path / "logits.npy"), model.decision_function(X), atol=1e-4)
