"""Generated tables for the benchmarks. Three hidden factors tie the columns together, and drive the label."""

import numpy as np
import pandas as pd

#: For each shape: its columns of numbers, the levels of each of its categories, and the columns that get holes.
SHAPES = {
    "narrow": (20, [], ["x0", "x1"]),
    "wide": (200, [], [f"x{column}" for column in range(5)]),
    "levels": (4, [3, 12, 60, 400], ["x0", "c1", "c2"]),
}


def generate(shape, rows, seed=0):
    """The features, then `group` and `label`, which are 0 or 1."""
    numbers, levels, _ = SHAPES[shape]
    random = np.random.default_rng(seed)
    loadings = random.normal(size=(3, numbers + len(levels)))
    group = random.random(rows) < 0.6
    factors = random.normal(size=(rows, 3)) + 0.4 * group[:, None]
    scores = factors @ loadings + random.normal(size=(rows, loadings.shape[1]))
    frame = pd.DataFrame(scores[:, :numbers].round(4), columns=[f"x{column}" for column in range(numbers)])
    for column, count in enumerate(levels):
        # Squared ranks make a few levels common and many rare, and the shuffle hides their order.
        shares = pd.Series(scores[:, numbers + column]).rank(pct=True).to_numpy() ** 2
        codes = random.permutation(count)[np.minimum(shares * count, count - 1).astype(int)]
        frame[f"c{column}"] = np.char.add("level ", codes.astype(str))
    log_odds = factors[:, 0] + 0.5 * scores[:, 0] + 0.3 * scores[:, 1] * factors[:, 1] + 0.5 * group - 0.5
    return frame.assign(group=group * 1, label=(random.logistic(size=rows) < log_odds) * 1)


def study_text(path, shape, tables="", **grid):
    """A study of a generated table's file, with this grid and any further tables."""
    lines = "\n".join(f"{key} = {value!r}" for key, value in grid.items())
    roles = 'label = "label"\nfavorable = 1\ngroup = "group"\nprivileged = 1\nexclude = ["group"]'
    dataset = f'[dataset.table]\npath = "{path}"\n{roles}\nincomplete = {SHAPES[shape][2]!r}'
    dataset += f"\ncategorical = {[f'c{column}' for column in range(len(SHAPES[shape][1]))]!r}"
    return f'[grid]\ndatasets = ["table"]\n{lines}\n\n{dataset}\n\n{tables}\n'
