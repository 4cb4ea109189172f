"""Sharing a process with other numerical libraries and threads, and forking it."""

import importlib.util
import itertools

import pytest

from support import run_script

# Each brings its own BLAS or threads, and is given enough work to use them. NumPy's integer
# product, which uses neither, supplies the truth.
CHECKS = {
    "numpy": """
        assert (a @ a == square).all()
        assert np.allclose(np.linalg.solve(a, square), a)
    """,
    "retape": """
        x = retape.tensor(a, requires_grad=True)
        for strategy in ["blas", "auto"]:
            retape.set_gemm_backend(strategy)
            assert ((x @ x).detach().numpy() == square).all()
        assert np.allclose(retape.linalg.solve(x.detach(), retape.tensor(square)).numpy(), a)
        retape.compile(lambda: (x @ x).diagonal().sum().backward())()
        assert (x.grad.numpy() == 2 * a.T).all()
    """,
    "sklearn": """
        from sklearn.cluster import KMeans
        from sklearn.linear_model import LinearRegression
        assert np.allclose(LinearRegression(fit_intercept=False).fit(a, square).coef_, a.T)
        centres = KMeans(2, init=a[:2], n_init=1).fit(np.tile(a[:2], (300, 1))).cluster_centers_
        assert np.allclose(centres, a[:2])
    """,
    "torch": """
        t = torch.tensor(a)
        assert ((t @ t).numpy() == square).all()
        assert np.allclose(torch.linalg.solve(t, torch.tensor(square)).numpy(), a)
    """,
}

# Each of the three imports NumPy, but PyTorch loads libraries of its own before that.
ORDERS = [
    ("retape",),
    *itertools.permutations(["retape", "sklearn", "torch"]),
    ("numpy", "torch", "retape"),
]


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_libraries_compute_rightly_whichever_is_imported_first(order, request):
    if "torch" in order:
        request.getfixturevalue("needs_torch")
    if "sklearn" in order and not importlib.util.find_spec("sklearn"):
        pytest.skip("scikit-learn is not installed")
    start = f"""
        import {", ".join(order)}, numpy as np
        a = np.random.default_rng(0).integers(-3, 4, (160, 160)) + 100 * np.eye(160, dtype=int)
        a, square = a.astype(float), (a @ a).astype(float)
    """
    # Twice, so that each also runs after all the others have.
    checks = [CHECKS[name] for name in dict.fromkeys([*order, "numpy"])] * 2
    assert run_script("".join([start, *checks, "    print('right')"])) == "right\n"


def test_threads_and_forked_workers_train_as_a_lone_thread_does():
    output = run_script("""
        import copy, multiprocessing, os, warnings, retape
        from concurrent.futures import ThreadPoolExecutor
        from retape import nn
        warnings.simplefilter("ignore", DeprecationWarning)
        retape.set_num_threads(2)
        retape.manual_seed(0)
        x = retape.randn(128, 300)
        untrained = nn.Sequential(nn.Linear(300, 200), nn.Tanh(), nn.Linear(200, 1))

        def train(compiled):
            model = copy.deepcopy(untrained)
            optimizer = retape.optim.Adam(model.parameters())

            def step():
                optimizer.zero_grad()
                loss = nn.functional.mse_loss(model(x), x[:, :1])
                loss.backward()
                optimizer.step()
                return loss

            run = retape.compile(step) if compiled else step
            return [run().item() for _ in range(10)]

        def train_in_child(compiled):
            return train(compiled), len(os.listdir("/proc/self/task")) > 1

        modes = [False, True] * 2
        alone = [train(compiled) for compiled in modes]
        with ThreadPoolExecutor(4) as threads:
            print(list(threads.map(train, modes)) == alone)
        with multiprocessing.get_context("fork").Pool(2) as workers:
            print(workers.map(train_in_child, modes) == [(losses, True) for losses in alone])
        print(train(False) == alone[0], alone[0][-1] < alone[0][0] / 2)
    """)
    assert output.split() == ["True"] * 4
