"""How near an adversarial fit comes to this core's arithmetic limit. docs/engine.md explains the counts."""

import time
from functools import partial

import numba
import numpy as np

from adversarial_fit import matrices
from bench import arguments
from fairmiss import AdversarialDebiasing
from fairmiss.adversarial.flags import code_flags, find_flags
from fairmiss.adversarial.layout import find_dense_columns, pack_features
from fairmiss.adversarial.strips import WIDTH, Vector, at, load_strips, store_strips, stripwise
from fairmiss.compiled.alignment import aligned_zeros


@stripwise
def multiply_add(upper: Vector, lower: Vector, number: Vector) -> tuple[Vector, Vector]:
    return upper * number + number, lower * number + number


@stripwise
def root_and_divide(upper: Vector, lower: Vector, number: Vector) -> tuple[Vector, Vector]:
    return number / upper.sqrt(), number / lower.sqrt()


def least_seconds(function, repeats):
    def seconds():
        started = time.process_time()
        function()
        return time.process_time() - started

    return min(seconds() for _ in range(repeats))


def peak(operation, turns):
    """Operations a second on independent vectors that never leave the registers."""

    @numba.njit
    def spin(strips):
        upper, lower = load_strips(at(strips, (0, 0)), at(strips, (1, 0)))
        for _ in range(turns):
            upper, lower = operation(upper, lower, np.float32(0.7))
        store_strips(upper, lower, at(strips, (0, 0)), at(strips, (1, 0)))

    strips = aligned_zeros((2, WIDTH))
    strips[:] = 2
    return strips.size * turns / least_seconds(lambda: spin(strips), repeats=5)


def count_operations(X, model):
    """A fit's multiply-adds as plain sparse products and as the engine does them, and its weights' Adam updates."""
    features = pack_features(X, find_dense_columns(X))
    flags = code_flags(features.dense, find_flags(features.dense))
    entries, shares = len(features.entries.values) / len(X), (X != 0).mean(axis=0)
    plain = 3 * (shares.sum() + 1) + 1
    engine = len(flags.numbers) + flags.codes.shape[1] + 1 + features.dense.shape[1] / 2 + 3 * entries
    updates = (1 - (1 - shares) ** model.batch_size).sum() + 2
    steps = model.num_epochs * (len(X) // model.batch_size)
    return (
        steps
        * model.classifier_num_hidden_units
        * np.array([plain * model.batch_size, engine * model.batch_size, updates])
    )


if __name__ == "__main__":
    options = arguments(__doc__, rows=20_000, repeats=3)
    products, roots = peak(multiply_add, 10_000_000), peak(root_and_divide, 1_000_000)
    print(
        f"Peak, billions a second: {products / 1e9:.0f} multiply-adds, {roots / 1e9:.1f} square roots with a division"
    )
    print("| table | columns | fit, s | plain products, billions | the engine's | updates, billions ", end="")
    print("| plain limit, s | its share of the fit | the engine's limit, s | its share of the fit |")
    print("|---" * 10 + "|")
    model = AdversarialDebiasing(random_state=0)
    model.fit(np.eye(2), [0, 1], sensitive_features=[0, 1])
    for name, X, label, group in matrices(options):
        seconds = least_seconds(partial(model.fit, X, label, sensitive_features=group), options.repeats)
        counts = count_operations(X, model)
        limits = [f"{limit:.3f} | {limit / seconds:.0%}" for limit in counts[:2] / products + counts[2] / roots]
        cells = [name, X.shape[1], f"{seconds:.3f}", *(f"{count / 1e9:.3g}" for count in counts), *limits]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
