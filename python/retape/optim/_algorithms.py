"""The optimizers. `foreach`, `fused` and `capturable` are hints that change nothing here."""

from collections.abc import Callable, Mapping
from typing import Any

from retape import _types, errors
from retape._C import Tensor, functions, optim
from retape.optim._native import NativeOptimizer
from retape.optim.optimizer import Params

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "RAdam",
    "RMSprop",
    "SparseAdam",
]


class SGD(NativeOptimizer):
    """Stochastic gradient descent, with optional momentum and weight decay.

    With `g = grad + weight_decay * parameter`, it steps by `lr * g`. With `momentum`, it keeps
    `b = momentum * b + (1 - dampening) * g`, which starts as g, and steps by `lr * b`, or with
    `nesterov` by `lr * (g + momentum * b)`.
    """

    _make_engine = optim.SGD
    _kept = ("momentum_buffer", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class Adam(NativeOptimizer):
    """Steps by `lr * m / (sqrt(v) + eps)`, for running means of the gradient and of its square.

    m and v decay by the two `betas`, and are corrected for their start at zero. `amsgrad` uses the
    largest v so far. `weight_decay * parameter` is added to the gradient, unless
    `decoupled_weight_decay` makes this an `AdamW`.
    """

    _make_engine = optim.Adam
    _kept = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, and stays out of the moments."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            maximize=maximize,
            decoupled_weight_decay=True,
        )

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores a state, and keeps the weight decay decoupled even if an Adam saved it."""
        super().load_state_dict(state_dict)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True


class RMSprop(NativeOptimizer):
    """Steps divided by the root of a running mean of squared gradients."""

    _make_engine = optim.RMSprop
    _kept = ("square_avg", "grad_avg", "momentum_buffer", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "alpha": alpha,
            "eps": eps,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "centered": centered,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class Adagrad(NativeOptimizer):
    """Steps divided by the root of the sum of all squared gradients so far."""

    _make_engine = optim.Adagrad
    _kept = ("sum", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "eps": eps,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class Adadelta(NativeOptimizer):
    """Scales the gradient by the ratio of two root mean squares: recent steps to gradients."""

    _make_engine = optim.Adadelta
    _kept = ("square_avg", "acc_delta", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class RAdam(NativeOptimizer):
    """Adam that takes plain steps with momentum until its variance can be trusted."""

    _make_engine = optim.RAdam
    _kept = ("exp_avg", "exp_avg_sq", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class NAdam(NativeOptimizer):
    """Adam with Nesterov's momentum."""

    _make_engine = optim.NAdam
    _kept = ("exp_avg", "exp_avg_sq", "mu_product", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class Adamax(NativeOptimizer):
    """Adam that scales by a decaying maximum of the gradient."""

    _make_engine = optim.Adamax
    _kept = ("exp_avg", "exp_inf", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
        }
        super().__init__(params, defaults)


class SparseAdam(NativeOptimizer):
    """Adam for embeddings that are `sparse`. It leaves alone a row whose gradient is all zero."""

    _make_engine = optim.SparseAdam
    _kept = ("exp_avg", "exp_avg_sq", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps, "maximize": maximize}
        super().__init__(params, defaults)


class Muon(NativeOptimizer):
    """For matrices: steps along the momentum, made nearly orthogonal in bfloat16."""

    _make_engine = optim.Muon
    _kept = ("momentum_buffer", "step")

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.7750, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)

    def _add_group(self, group: dict[str, Any], params: list[Tensor]) -> None:
        for parameter in params:
            if isinstance(parameter, Tensor) and parameter.ndim != 2:
                raise errors.ValueError(
                    f"Muon: it takes only matrices, but a parameter is {tuple(parameter.shape)}. "
                    "Give the others to AdamW."
                )
        super()._add_group(group, params)


class LBFGS(NativeOptimizer):
    """A quasi-Newton method, for a loss without noise. It has one group, of one dtype.

    It branches on values, so a compiled function can't take its step. The closure may be compiled.
    `line_search_fn` is None or "strong_wolfe".
    """

    _make_engine = optim.LBFGS
    _kept = (
        "func_evals",
        "n_iter",
        "d",
        "t",
        "prev_flat_grad",
        "H_diag",
        "old_stps",
        "old_dirs",
        "ro",
    )

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)

    def _add_group(self, group: dict[str, Any], params: list[Tensor]) -> None:
        if self.param_groups:
            raise errors.ValueError("LBFGS: it takes only one parameter group")
        super()._add_group(group, params)

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Calls `closure` many times, and returns its first loss.

        If that raises, or is interrupted, the parameters and the state are as they were.
        """
        first: list[Any] = []

        def evaluate() -> Tensor:
            loss = closure()
            first[:] = first or [loss]
            return (
                loss if isinstance(loss, Tensor) else functions.tensor(loss, dtype=_types.float64)
            )

        self._engine.step_with(evaluate)
        return first[0]
