"""A Gaussian process that observes single texts and the means of groups, and its links (chapter 12)."""

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax

_JITTER = 1e-3


def condition(
    kernel: np.ndarray, observed: sparse.csr_matrix, noise: np.ndarray, surprise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The texts' weights in the posterior mean, and each observation's error if it is predicted from the others.

    A row of ``observed`` holds the weights of one mean over the texts of ``kernel``, and the same row of ``surprise``
    says how far that mean was found above its prior, in each column.
    """
    covariance = (observed @ (observed @ kernel).T).astype(np.float64) + np.diag(noise + _JITTER)
    root = linalg.lapack.dtrtri(linalg.cholesky(covariance, lower=True, overwrite_a=True), lower=True)[0]
    solved = root.T @ (root @ surprise)
    return (observed.T @ solved).astype(np.float32), solved / np.einsum("ij,ij->j", root, root)[:, None]


def fit_logistic_link(
    scores: np.ndarray, truth: np.ndarray, slope: float, midpoint: float
) -> tuple[float, float]:
    """One slope and midpoint for all themes. With few labels they stay near the given ones."""
    scores, signs = scores.ravel() - midpoint, np.where(truth.ravel(), 1, -1)
    prior, precision = np.array([slope, 0.0]), np.array([0.25, 4.0])

    def cost(line: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (line[0] * scores + line[1])
        pulls, gap = -signs * expit(-margins), line - prior
        value = precision @ gap**2 / 2 - log_expit(margins).sum()
        return value, precision * gap + [pulls @ scores, pulls.sum()]

    steepness, height = minimize(cost, prior, jac=True, bounds=[(1, None), (None, None)]).x
    return float(steepness), float(midpoint - height / steepness)


def fit_sharpness(scores: np.ndarray, truth: np.ndarray, sharpness: float) -> float:
    """The factor on the scores under which a softmax best foretells the labels, with a log-normal prior."""

    def cost(logarithm: float) -> float:
        return 2 * logarithm**2 - log_softmax(sharpness * np.exp(logarithm) * scores, axis=1)[truth].sum()

    return sharpness * float(np.exp(minimize_scalar(cost, bounds=(-2, 2), options={"xatol": 1e-7}).x))
