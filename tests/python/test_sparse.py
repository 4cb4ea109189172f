"""Sparse tensors, and their products with dense ones."""

import pytest

import retape
from support import assert_same, gear_of, normal

# The place (0, 2) has two entries, and row 1 has none.
PLACES = [[2, 0, 0, 2, 0], [1, 2, 0, 3, 2]]


def parts(lib):
    return [normal(*shape, lib=lib, dtype="float64").requires_grad_() for shape in [(5,), (4, 2)]]


def product(lib, values, dense):
    return lib.sparse.mm(lib.sparse_coo_tensor(PLACES, values, (3, 4)), dense)


def test_products_and_their_gradients_are_pytorchs(torch):
    def run(lib):
        values, x = parts(lib)
        y = product(lib, values, x)
        grads = lib.autograd.grad(y, [values, x], normal(3, 2, lib=lib, dtype="float64"))
        a = lib.sparse_coo_tensor(PLACES, values.detach(), (3, 4))
        others = a @ x, lib.spmm(a, x), lib.mm(a, x), lib.matmul(a, x), lib.mv(a, x[:, 0])
        return y, grads, others, x.T @ a.t(), a.float().mm(x.float())

    assert_same(run(retape), run(torch))


def test_sums_and_multiples_are_pytorchs(torch):
    def run(lib):
        values, x = (normal(*shape, lib=lib).requires_grad_() for shape in [(5,), (3, 4)])
        a = lib.sparse_coo_tensor(PLACES, values, (3, 4))
        b = (normal(3, 4, seed=1, lib=lib).relu()).to_sparse()
        counts = lib.sparse_coo_tensor(PLACES, [1, 2, 3, 4, 5], dtype=lib.uint8)
        found = [x + a, x - b, x + counts, x - counts, a + b, b - a, -a, 2 * a, a * 0.5, b / 4]
        dense = lib.stack([each.to_dense() for each in found])
        grads = lib.autograd.grad(dense, [values, x], normal(*dense.shape, lib=lib))
        return [each.is_sparse for each in found], dense, grads

    assert_same(run(retape), run(torch))


def test_derivatives_agree_with_finite_differences():
    for check in retape.gradcheck, retape.gradgradcheck:
        assert check(lambda *inputs: product(retape, *inputs), parts(retape))


def test_conversions_are_pytorchs(torch):
    def run(lib):
        a = lib.sparse_coo_tensor(PLACES, [1.0, 2, 3, 4, 5])
        none = lib.sparse_coo_tensor([[], []], [], (2, 3))
        cube = (normal(2, 3, 4, lib=lib) > 0.5).long().to_sparse()
        found = [a.is_coalesced(), a.is_sparse, a.to_dense().is_sparse, a._nnz(), tuple(a.shape)]
        for x in a, a.t(), none, cube, cube.transpose(0, 2), lib.tensor(2.0).to_sparse():
            found += [x.to_dense(), x.coalesce().indices(), x.coalesce().values()]
        return found, none @ lib.ones(3, 2)

    assert_same(run(retape), run(torch))


def test_a_leaf_and_a_dense_source_get_pytorchs_gradients(torch):
    def run(lib):
        leaf = lib.sparse_coo_tensor(PLACES, [1.0, 2, 3, 4, 5], requires_grad=True)
        source = lib.tensor([[0.0, 2, 0, 1], [3, 0, 0, 0]], requires_grad=True)
        for a in leaf, source.to_sparse():
            lib.sparse.mm(a, normal(4, 2, lib=lib)).square().sum().backward()
        return leaf.grad.to_dense(), source.grad

    assert_same(run(retape), run(torch))


def test_a_huge_matrix_costs_only_its_entries():
    n = 10**6
    a = retape.sparse_coo_tensor([[0, n - 1], [n - 1, 5]], [2.0, 3.0], (n, n)).coalesce()
    y = a @ retape.arange(n, dtype=retape.float32)
    assert (y[0], y[-1], y.count_nonzero()) == (2 * (n - 1), 15, 2)


def test_threads_share_the_rows_of_a_large_product():
    places = retape.randint(0, 37, (2, 3000))
    a = retape.sparse_coo_tensor(places, normal(3000, dtype="float64"), (41, 37))
    x = normal(19, 37, dtype="float64").T
    assert_same(a @ x, a.to_dense() @ x)


def test_a_product_is_replayed_and_mapped():
    a = retape.sparse_coo_tensor(PLACES, normal(5))
    compiled = retape.compile(lambda x: retape.spmm(a, x).relu())
    batch = normal(6, 4, 2)
    assert_same([compiled(x) for x in batch], list((a.to_dense() @ batch).relu()))
    assert gear_of(compiled) == "replayed"
    assert_same(retape.vmap(a.mm)(batch), a.to_dense() @ batch)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "within the size.* 3", lambda a: retape.sparse_coo_tensor([[3]], [1], (3,))),
        (ValueError, "within the size.* -1", lambda a: retape.sparse_coo_tensor([[-1, 2]], [1, 1])),
        (
            retape.ShapeError,
            r"\(2, 5\) and \(1,\)",
            lambda a: retape.sparse_coo_tensor(PLACES, [1]),
        ),
        (retape.ShapeError, r"\(3, 4\) by \(3, 2\)", lambda a: a @ retape.ones(3, 2)),
        (retape.DtypeError, "float32.*float64", lambda a: a @ retape.ones(4).double()),
        (ValueError, "coalesce", lambda a: a.values()),
        (retape.ShapeError, r"\(3, 4\) and \(4,\)", lambda a: retape.ones(4) + a),
        (TypeError, "SparseTensor", lambda a: a + 1),
        (TypeError, "SparseTensor", lambda a: a * retape.ones(5)),
        (TypeError, "SparseTensor", lambda a: retape.ones(3, 4).__iadd__(a)),
        (TypeError, "SparseTensor", retape.exp),
    ],
)
def test_bad_input_is_named(error, words, call):
    with pytest.raises(error, match=words):
        call(retape.sparse_coo_tensor(PLACES, normal(5)))
