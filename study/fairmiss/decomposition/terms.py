"""Each test row's loss, taken apart. A group's term is the mean over its rows."""

import numpy as np

#: Two sums are exact: loss = noise + net_bias + net_variance = weighted_noise + bias + signed_variance.
TERMS = {
    "loss": "loss, averaged over the refits",
    "main_loss": "loss of the main prediction: bias and noise together",
    "variance": "loss of a refit's prediction against the main prediction",
    "net_variance": "what variance costs: loss minus main_loss",
    "flips": "share of test rows whose prediction is not the same in all refits",
    "disagreement": "chance that two refits disagree on a test row",
    "noise": "loss of the best possible prediction",
    "bias": "loss of the main prediction against the best possible one",
    "net_bias": "what bias costs: main_loss minus noise",
    "weighted_noise": "noise as it enters the loss",
    "signed_variance": "variance, counted against the loss where the main prediction is biased",
}


def zero_one_terms(votes: np.ndarray, label: np.ndarray, best: np.ndarray | None, refits: int) -> dict[str, np.ndarray]:
    """`votes` is the share of the refits that predict 1. A tied main prediction counts as half of each class."""
    main = (1 + np.sign(votes - 0.5)) / 2
    terms = {"loss": abs(label - votes), "main_loss": abs(label - main), "variance": np.minimum(votes, 1 - votes)}
    terms["flips"] = (terms["variance"] > 0).astype(float)
    terms["disagreement"] = 2 * votes * (1 - votes) * refits / max(refits - 1, 1)
    if best is not None:
        astray, noise = abs(best - votes), np.broadcast_to(abs(label - best), votes.shape)
        terms |= {"noise": noise, "bias": abs(best - main), "weighted_noise": (1 - 2 * astray) * noise}
        terms["signed_variance"] = astray - terms["bias"]
    return _with_net_terms(terms)


def squared_terms(
    main: np.ndarray, variance: np.ndarray, label: np.ndarray, best: np.ndarray | None
) -> dict[str, np.ndarray]:
    """`main` and `variance` are the mean and the variance of the refits' predictions."""
    main_loss = (main - label) ** 2
    terms = {"loss": main_loss + variance, "main_loss": main_loss, "variance": variance}
    if best is not None:
        terms |= {"noise": np.broadcast_to((label - best) ** 2, main.shape), "bias": (main - best) ** 2}
        # Beside the noise this holds a cross term, which is 0 in expectation but not on one set of labels.
        terms |= {"weighted_noise": main_loss - terms["bias"], "signed_variance": variance}
    return _with_net_terms(terms)


def _with_net_terms(terms: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    terms["net_variance"] = terms["loss"] - terms["main_loss"]
    if "noise" in terms:
        terms["net_bias"] = terms["main_loss"] - terms["noise"]
    return terms
