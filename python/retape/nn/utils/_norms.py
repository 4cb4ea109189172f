"""Weight and spectral normalisation, for the parametrizations and for the older hooks alike."""

from retape import errors
from retape._C import Tensor, functional, functions, linalg
from retape._grad_mode import no_grad
from retape.nn._convolution import _ConvTranspose
from retape.nn._module import Module


def lengths(weight: Tensor, dim: int | None) -> Tensor:
    """The norm of each slice along `dim`. As in PyTorch, None and -1 give that of the whole."""
    if dim is None or dim == -1:
        return linalg.vector_norm(weight)
    sizes = [1] * weight.ndim
    sizes[dim] = weight.size(dim)
    return linalg.vector_norm(as_matrix(weight, dim), dim=1).view(sizes)


def rescaled(direction: Tensor, length: Tensor, dim: int | None) -> Tensor:
    """The direction, with its slices along `dim` scaled to `length`."""
    return direction * (length / lengths(direction, dim))


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """The weight with `dim` as its rows, and all other axes as its columns."""
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


class PowerIteration:
    """Estimates a weight's largest singular value, from singular vectors that it refines."""

    def __init__(self, module: Module, steps: int, eps: float, dim: int | None) -> None:
        if steps <= 0:
            raise errors.ValueError(f"spectral_norm: n_power_iterations is {steps}, not positive")
        is_transposed = isinstance(module, _ConvTranspose)
        self.steps, self.eps, self.dim = steps, eps, int(is_transposed) if dim is None else dim

    def unit(self, vector: Tensor) -> Tensor:
        """The vector, scaled to length 1."""
        return functional.normalize(vector, dim=0, eps=self.eps)

    def first_vectors(self, weight: Tensor) -> list[Tensor]:
        """Random first guesses of the left and the right singular vector."""
        sizes = as_matrix(weight, self.dim).shape
        return [self.unit(weight.new_empty(size).normal_()) for size in sizes]

    @no_grad()
    def refine(self, matrix: Tensor, first: Tensor, second: Tensor, steps: int) -> None:
        """`first` runs along the matrix's first axis. Both are written in place."""
        for _ in range(steps):
            first.copy_(self.unit(functions.mv(matrix, second)))
            second.copy_(self.unit(functions.mv(matrix.t(), first)))

    def normalized(self, weight: Tensor, u: Tensor, v: Tensor) -> Tensor:
        """The weight divided by the singular value that `u` and `v` estimate."""
        # Copies, since a second call may refine the vectors before this one's backward pass.
        return weight / functions.dot(u.clone(), as_matrix(weight, self.dim).mv(v.clone()))
