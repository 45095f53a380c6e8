"""The benchmark's metrics, as pure functions of what a detector saw. An empty denominator scores 0."""

import numpy as np


def precision_recall_f1(true: np.ndarray, drawn: np.ndarray) -> tuple[float, float, float]:
    """For one frame, from which kinds are present in each picture: (K,) bool."""
    hits, wanted, made = int((true & drawn).sum()), int(true.sum()), int(drawn.sum())
    return hits / max(made, 1), hits / max(wanted, 1), 2 * hits / max(wanted + made, 1)


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def _scene_graph(places: np.ndarray) -> np.ndarray:
    """(n, 2) -> (n, n, 2): each object's side of each other object, and on the diagonal its side of the middle."""
    return np.sign(places[:, None] - np.where(np.eye(len(places), dtype=bool)[..., None], 0.5, places))


def relational_similarity(
    true: np.ndarray, drawn: np.ndarray, true_places: np.ndarray, drawn_places: np.ndarray
) -> float:
    """RSIM, Eq. 14. Places are (K, 2), in 0..1."""
    shared = true & drawn
    if not shared.any():
        return 0.0
    agreement = (_scene_graph(true_places[shared]) == _scene_graph(drawn_places[shared])).mean()
    return float(agreement * shared.sum() / true.sum())
