"""Elementwise kernels choose their loops by the operands' strides. NumPy says what is right."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import retape

SIZES = [1, 2, 5, 16, 33, 50, 64, 100, 200]
STRIDES = [0, 1, 1, 2, 16, 32, 64, 100]


def strided(rng, shape):
    """An array that is dense in some order, or has strides that may overlap or repeat."""
    if rng.random() < 0.5:
        order = rng.permutation(len(shape))
        return rng.uniform(1, 2, np.take(shape, order)).transpose(np.argsort(order))
    strides = rng.choice(STRIDES, len(shape))
    return as_strided(rng.uniform(1, 2, 1 + np.dot(shape, strides)), shape, 8 * strides)


@pytest.fixture(params=[1, 3])
def threads(request):
    before = retape.get_num_threads()
    retape.set_num_threads(request.param)
    yield
    retape.set_num_threads(before)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("wrap", [lambda f: f, retape.compile], ids=["eager", "compiled"])
def test_the_result_does_not_depend_on_the_strides(wrap):
    rng = np.random.default_rng(0)
    for _ in range(400):
        shape = (*rng.integers(1, 4, rng.integers(2)), *rng.choice(SIZES, 2))
        a, b = strided(rng, shape), strided(rng, shape)
        # A cheap formula and a costly one, since the cost decides on the threads.
        function = wrap(lambda x, y: (x * y - y, retape.digamma(x)))
        cheap, costly = function(retape.from_numpy(a), retape.from_numpy(b))
        np.testing.assert_allclose(cheap.numpy(), a * b - b, atol=1e-15)
        assert retape.equal(costly, retape.digamma(retape.from_numpy(a.copy())))


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("shape", [(33, 2, 3), (700, 8, 16), (20011, 3, 1), (20011, 4, 8)])
def test_many_tiny_matrices_are_broadcast_and_copied(shape):
    rng = np.random.default_rng(0)
    x, y, z = (rng.normal(size=size) for size in [(2, *shape), (2, *shape[:2], 1), shape[1:]])
    tensor = retape.tensor(x)
    found = retape.addcmul(tensor, retape.tensor(y), retape.tensor(z))
    np.testing.assert_allclose(found, x + y * z, atol=1e-12)
    np.testing.assert_array_equal(tensor.transpose(2, 3).contiguous(), x.swapaxes(2, 3))
