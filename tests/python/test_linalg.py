"""What the op table's small, well-conditioned matrices don't reach."""

import numpy as np
import pytest

import retape
from retape import linalg
from support import assert_same, normal


def assert_near(actual, expected):
    """Equal to within rounding, measured against the largest element."""
    epsilon = np.finfo(actual.numpy().dtype).eps
    assert (actual - expected).abs().max() <= 1000 * epsilon * expected.abs().max()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(3, 150, 150), (300, 27), (27, 300), (2, 1000, 1)], ids=str)
def test_large_matrices_are_taken_apart_within_their_workspace(shape, dtype):
    a, b = normal(*shape, dtype=dtype), normal(*shape[:-1], 70, seed=1, dtype=dtype)
    k = min(shape[-2:])
    for full_matrices in (False, True):
        u, s, vh = linalg.svd(a, full_matrices)
        assert_near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a)
    for driver in ("gelsy", "gelsd"):
        solution, _, rank, _ = linalg.lstsq(a, b, driver=driver)
        assert_near(a.mT @ (a @ solution), a.mT @ b)
        assert (rank == k).all()

    gram = a.mT @ a + 50 * retape.eye(shape[-1])
    values, vectors = linalg.eigh(gram)
    factor = linalg.cholesky(gram)
    assert_near(vectors * values[..., None, :] @ vectors.mT, gram)
    assert_near(factor @ factor.mT, gram)
    assert_near(gram @ linalg.solve(gram, a.mT), a.mT)
    assert_near(linalg.slogdet(gram).logabsdet, values.log().sum(-1))


@pytest.mark.parametrize("driver", ["gelsy", "gelsd"])
def test_a_deficient_rank_gives_the_shortest_solution_and_its_gradient(driver):
    def solution(left, right, b):
        return linalg.lstsq(left @ right, b, 1e-9, driver=driver).solution

    shapes = [(5, 2), (2, 4), (5, 3)]
    left, right, b = (normal(*s, seed=i, dtype="float64") for i, s in enumerate(shapes))
    assert linalg.lstsq(left @ right, b, driver=driver).rank == 2
    assert_same(solution(left, right, b), np.linalg.pinv(left @ right, 1e-9) @ b.numpy())
    assert retape.gradcheck(solution, [x.requires_grad_() for x in (left, right, b)])


@pytest.mark.parametrize(
    "rows", [[[1, 2], [2, 4]], [[0, 1], [0, 0]], [[0]], np.zeros((3, 3)), np.eye(4, k=1)], ids=str
)
def test_the_determinant_of_a_singular_matrix_has_one_derivative(rows):
    a = retape.tensor(rows, dtype=retape.float64, requires_grad=True)
    assert retape.gradcheck(linalg.det, a)
    (gradient,) = retape.autograd.grad(linalg.det(a), a, create_graph=True)
    with pytest.raises(linalg.LinAlgError, match="second derivative of det: .* singular"):
        gradient.sum().backward()


def test_eigenvalues_that_repeat_still_have_a_gradient():
    a = retape.eye(3, requires_grad=True)
    for values in (linalg.eigh(a).eigenvalues, linalg.svd(a).S):
        assert_same(retape.autograd.grad(values.sum(), a)[0], a)


def test_third_derivatives_agree_with_finite_differences():
    def gradient(x):
        a = x @ x.T + retape.eye(3)
        parts = [linalg.inv(x), linalg.cholesky(a), linalg.det(x), linalg.slogdet(x)[1]]
        parts += [linalg.eigh(a)[1] ** 2, linalg.svd(x)[0] ** 2, linalg.lstsq(x[:2], x[1:])[0]]
        return retape.autograd.grad(sum(p.sin().sum() for p in parts), x, create_graph=True)[0]

    x = normal(3, 3, dtype="float64") / 4 + retape.arange(1, 4).diag()
    assert retape.gradgradcheck(gradient, x.requires_grad_())


def test_a_replay_refuses_a_singular_matrix_and_then_goes_on():
    inverse = retape.compile(linalg.inv)
    inverse(retape.eye(2))
    with pytest.raises(linalg.LinAlgError, match="inv: the matrix is singular"):
        inverse(retape.ones(2, 2))
    assert inverse(2 * retape.eye(2)).tolist() == [[0.5, 0], [0, 0.5]]


def test_einsum_orders_its_products_to_keep_them_small():
    column, row = retape.ones(4096, 1), retape.ones(1, 4096)
    retape.reset_peak_memory_stats()
    before = retape.memory_stats().live_bytes
    assert (retape.einsum("ij,jk,k->i", column, row, row[0]) == 4096).all()
    assert retape.memory_stats().peak_bytes - before < 4096 * 4096
