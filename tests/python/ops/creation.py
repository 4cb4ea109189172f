import retape
from ops import Error, Row, integers, real
from retape import ShapeError

DATA = ["3", "True", "[1, 2.5]", "[[True], [False]]", "((1, 2), [3, True])", "[]", "[[], []]"]
DATA += ["range(3)", "np.float64(2)", "[np.int8(1), np.int32(2)]", "np.arange(6.0)[::2]"]
DATA += ["[0.1], dtype=lib.float64", "[1.9, -1.9], dtype=lib.int32", "[2**62 + 1]"]

ROWS = [
    *(Row(f"(lib.tensor({data}), lib.as_tensor({data}))") for data in DATA),
    Row("lib.tensor([x[0], x[1]])", integers(2, dtype="int32"), replayable=False),
    Row("(lib.zeros(2, 3), lib.ones((2,), dtype=lib.int8), lib.zeros(size=[0]), lib.ones(()))"),
    Row("(lib.full((2,), 7), lib.full([1], 0.5), lib.full((3,), True))"),
    Row("(lib.arange(4), lib.arange(1, 2.5, 0.5), lib.arange(5, 0, step=-2), lib.arange(2, 4))"),
    Row("(lib.linspace(-1, 2, 7), lib.linspace(0, 1, steps=1), lib.eye(2), lib.eye(2, 3))"),
    Row("(lib.zeros_like(x), lib.ones_like(x, dtype=lib.bool), lib.full_like(x, 2))", real(2, 3)),
    Row("(x.new_zeros(2, 3), x.new_ones((4,)), x.new_full((2,), 3), x.new_tensor([1]))", real(2)),
    Row("(lib.Tensor([1, 2]), lib.Tensor(2, 3).zero_(), lib.Tensor())"),
]

ERRORS = [
    Error(retape.ValueError, "length 2 at dim 1", "lib.tensor([[1, 2], [3]])"),
    Error(retape.ValueError, "a number at dim 1", "lib.tensor([1, [2]])", torch=False),
    Error(retape.ValueError, "a sequence at dim 1", "lib.tensor([[], 2])", torch=False),
    Error(retape.ValueError, "300", "lib.tensor([300], dtype=lib.uint8)"),
    Error(TypeError, "str", "lib.tensor(['one'])", torch=False),
    Error(TypeError, "NoneType", "lib.tensor(None)", torch=False),
    Error(ShapeError, "at most 8 axes", "a = []; a.append(a); lib.tensor(a)", torch=False),
    Error(ShapeError, "negative", "lib.zeros(2, -1)"),
    Error(ShapeError, "overflows", "lib.empty(2**40, 2**40)"),
    Error(retape.OutOfMemoryError, "", "lib.empty(2**58)"),
    Error(retape.ValueError, "tpu", "lib.zeros(2, device='tpu')", torch=False),
    Error(TypeError, "'dtype' must be dtype", "lib.zeros(2, dtype='float32')"),
    Error(TypeError, "none of its forms", "lib.randint(0, 5)"),
]
