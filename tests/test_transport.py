import numpy as np
import ot
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

from shorttext_core.transport import ConvergenceError, adaptive_transport

EPSILON2 = [1e-3, 1e-2, 0.1, 1, 10]


def predictions(n_texts, n_classes, sharpness=2.0, seed=0):
    """Random probabilities that favour some classes over others."""
    rng = np.random.default_rng(seed)
    return softmax(sharpness * (rng.normal(size=(n_texts, n_classes)) + rng.normal(size=n_classes)), axis=1)


def assert_feasible(solution):
    plan = solution.plan
    assert (plan >= 0).all()
    assert_allclose(plan.sum(axis=1), 1 / len(plan), rtol=1e-12)
    assert_allclose(plan.sum(axis=0), solution.class_marginal, rtol=0, atol=1e-8)
    assert solution.class_marginal.sum() == pytest.approx(1, abs=1e-8)


def assert_optimal(solution, p, epsilon1, epsilon2):
    """The primal is convex, so a feasible plan is optimal if its gradient is constant along each row."""
    assert_feasible(solution)
    b = solution.class_marginal
    expected = softmax((np.log(p) + epsilon2 * (1 / b - 1 / (1 - b))) / epsilon1, axis=1)
    assert_allclose(solution.plan * len(p), expected, atol=1e-6)


def primal(plan, p, epsilon1, epsilon2):
    b = plan.sum(axis=0)
    entropy = -(plan * (np.log(plan) - 1)).sum()
    return -(plan * np.log(p)).sum() - epsilon1 * entropy - epsilon2 * np.log(b * (1 - b)).sum()


@pytest.mark.parametrize("epsilon2", EPSILON2)
def test_agrees_with_slsqp_on_the_primal(epsilon2):
    p, epsilon1 = predictions(6, 3, sharpness=0.7), 0.5
    reference = minimize(
        lambda flat: primal(flat.reshape(p.shape), p, epsilon1, epsilon2),
        np.full(p.size, 1 / p.size),
        method="SLSQP",
        jac="3-point",
        bounds=[(1e-12, 1 / 6)] * p.size,
        constraints={"type": "eq", "fun": lambda flat: flat.reshape(p.shape).sum(axis=1) - 1 / 6},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert reference.success
    plan = adaptive_transport(p, epsilon1, epsilon2).plan
    assert_allclose(plan, reference.x.reshape(p.shape), atol=1e-5)
    assert primal(plan, p, epsilon1, epsilon2) == pytest.approx(reference.fun, abs=1e-8)


def sinkhorn(p, class_marginal, epsilon1):
    rows = np.full(len(p), 1 / len(p))
    return ot.sinkhorn(rows, class_marginal, -np.log(p), epsilon1, stopThr=1e-11, numItermax=20000)


@pytest.mark.parametrize("epsilon2", EPSILON2)
def test_is_sinkhorns_plan_at_the_learned_marginal(epsilon2):
    p = predictions(60, 5, sharpness=1)
    solution = adaptive_transport(p, 0.1, epsilon2, tolerance=1e-12)
    assert_allclose(solution.plan, sinkhorn(p, solution.class_marginal, 0.1), atol=1e-9)


def test_tends_to_sinkhorn_with_equal_classes():
    p = predictions(60, 5, sharpness=1)
    balanced = sinkhorn(p, np.full(5, 0.2), 0.1)
    distances = [np.abs(adaptive_transport(p, 0.1, e).plan - balanced).sum() for e in [1, 1e2, 1e4, 1e7]]
    assert distances == sorted(distances, reverse=True)
    assert distances[0] > 1e-2
    assert distances[-1] < 1e-7


def test_tends_to_the_sharpened_predictions_without_a_penalty():
    p = predictions(50, 4, sharpness=0.5)
    assert_allclose(adaptive_transport(p, 0.5, 1e-10).plan * 50, softmax(np.log(p) / 0.5, axis=1), atol=1e-6)


@pytest.mark.parametrize("epsilon2", EPSILON2)
@pytest.mark.parametrize("sharpness", [0.1, 3, 15, 60])
def test_converges_from_flat_to_very_sharp_predictions(sharpness, epsilon2):
    p = predictions(300, 40, sharpness)
    solution = adaptive_transport(p, 0.1, epsilon2)
    assert_optimal(solution, p, 0.1, epsilon2)
    assert solution.n_iter <= 60


@pytest.mark.parametrize("epsilon2", EPSILON2)
@pytest.mark.parametrize("n_used", [1, 7, 20])
def test_converges_on_one_hot_predictions(n_used, epsilon2):
    p = np.eye(20)[np.random.default_rng(0).integers(n_used, size=200)]
    solution = adaptive_transport(p, 0.1, epsilon2)
    assert_feasible(solution)
    assert (solution.class_marginal > 0).all()
    assert solution.n_iter <= 60


def test_a_zero_is_never_likelier_than_a_tiny_probability():
    p = np.array([[1, 0], [1, 1e-300], [1, 0.5]])
    second_column = adaptive_transport(p, 1.0, 10).plan[:, 1]
    assert second_column[0] <= second_column[1] < second_column[2]


def test_confident_one_hot_labels_are_kept():
    labels = np.repeat([0, 1, 2], [90, 9, 1])
    solution = adaptive_transport(np.eye(3)[labels], 0.1, 1e-3)
    assert_array_equal(solution.plan.argmax(axis=1), labels)
    assert_allclose(solution.class_marginal, [0.9, 0.09, 0.01], atol=1e-8)


@pytest.mark.parametrize("shape", [(1, 2), (30, 2), (3, 10), (1, 5)])
@pytest.mark.parametrize("epsilon2", [1e-3, 10])
def test_two_classes_and_fewer_texts_than_classes(shape, epsilon2):
    p = predictions(*shape)
    assert_optimal(adaptive_transport(p, 0.1, epsilon2), p, 0.1, epsilon2)


def test_one_class_takes_everything():
    solution = adaptive_transport(np.ones((4, 1)))
    assert_array_equal(solution.plan, np.full((4, 1), 0.25))
    assert_array_equal(solution.class_marginal, [1])


def test_uniform_predictions_give_a_uniform_plan():
    assert_allclose(adaptive_transport(np.full((6, 4), 0.25)).plan, 1 / 24)


@pytest.mark.parametrize("seed", range(25))
def test_random_problems_are_optimal_and_respect_symmetries(seed):
    rng = np.random.default_rng(seed)
    n_texts, n_classes = rng.integers(1, 60), rng.integers(2, 15)
    p = predictions(n_texts, n_classes, 10 ** rng.uniform(-1, 1.3), seed)
    epsilons = 10 ** rng.uniform(-1.5, 0.5), 10 ** rng.uniform(-3, 1)
    solution = adaptive_transport(p, *epsilons)
    assert_optimal(solution, p, *epsilons)

    rows, columns = rng.permutation(n_texts), rng.permutation(n_classes)
    rescaled = p * rng.uniform(0.1, 10, size=(n_texts, 1))
    for changed, expected in [
        (p[rows][:, columns], solution.plan[rows][:, columns]),
        (rescaled, solution.plan),
        (np.vstack([p, p]), np.vstack([solution.plan] * 2) / 2),
    ]:
        assert_allclose(adaptive_transport(changed, *epsilons).plan, expected, atol=1e-7)


def test_a_larger_penalty_gives_more_equal_classes():
    p = predictions(100, 6)
    marginals = [adaptive_transport(p, 0.1, epsilon2).class_marginal for epsilon2 in EPSILON2]
    assert (np.diff([-np.log(b * (1 - b)).sum() for b in marginals]) < 0).all()


def test_returns_the_kind_it_was_given_and_leaves_the_input_alone():
    p = predictions(20, 4)
    original, tensor = p.copy(), torch.tensor(p, requires_grad=True)
    p.flags.writeable = False
    from_array, from_tensor = adaptive_transport(p), adaptive_transport(tensor)
    for field in ["plan", "class_marginal", "potentials"]:
        assert isinstance(getattr(from_array, field), np.ndarray)
        assert getattr(from_tensor, field).dtype == torch.float64
        assert not getattr(from_tensor, field).requires_grad
        assert_array_equal(getattr(from_array, field), getattr(from_tensor, field))
    assert_array_equal(tensor.detach(), original)
    assert_array_equal(adaptive_transport(p.tolist()).plan, from_array.plan)
    assert_allclose(adaptive_transport(p[::-1]).plan[::-1], from_array.plan, atol=1e-9)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_low_precision_input_is_solved_in_float64(dtype):
    solution = adaptive_transport(torch.tensor(predictions(50, 5, sharpness=8)).to(dtype))
    assert_allclose(solution.plan.sum(dim=0), solution.class_marginal, rtol=0, atol=1e-8)


def test_a_warm_start_saves_steps_and_changes_nothing():
    p = predictions(300, 12, sharpness=5)
    first = adaptive_transport(p)
    assert adaptive_transport(p, warm_start=first.potentials).n_iter == 0
    nearby = p * np.random.default_rng(1).uniform(0.98, 1.02, size=p.shape)
    cold, warm = adaptive_transport(nearby), adaptive_transport(nearby, warm_start=first.potentials)
    assert warm.n_iter < cold.n_iter
    assert_allclose(warm.plan, cold.plan, atol=1e-9)


@pytest.mark.parametrize("scale", [1, 1e3, 1e9, 1e200])
def test_a_bad_warm_start_still_converges(scale):
    p = predictions(40, 8, sharpness=10)
    start = scale * np.random.default_rng(0).normal(size=8)
    assert_optimal(adaptive_transport(p, 0.01, 10, warm_start=start), p, 0.01, 10)


@pytest.mark.parametrize("warm_start", [None, np.zeros(10)])
def test_raises_when_it_runs_out_of_steps(warm_start):
    with pytest.raises(ConvergenceError, match=r"differ by .* after 1 steps.*Raise max_iter"):
        adaptive_transport(predictions(100, 10, sharpness=10), max_iter=1, warm_start=warm_start)


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        ([0.5, 0.5], r"shape \(texts, classes\); got \(2,\)"),
        (np.empty((0, 3)), r"got \(0, 3\)"),
        ([[0.5, np.nan]], "finite"),
        ([[0.5, np.inf]], "finite"),
        ([[2.0, -1.0]], "softmax"),
        ([[1, 0], [0, 0]], "row 1 has none"),
    ],
)
def test_refuses_bad_probabilities(probabilities, message):
    with pytest.raises(ValueError, match=message):
        adaptive_transport(probabilities)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epsilon1", 0),
        ("epsilon2", -1),
        ("epsilon2", np.inf),
        ("epsilon2", "auto"),
        ("tolerance", np.nan),
        ("max_iter", 0),
        ("warm_start", [0, 0]),
        ("warm_start", [0, 0, np.nan]),
    ],
)
def test_refuses_bad_settings(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        adaptive_transport(predictions(5, 3), **{name: value})
