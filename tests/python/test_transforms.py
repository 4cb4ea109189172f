"""vmap and forward mode, alone, nested and compiled."""

import itertools

import numpy as np
import pytest

import retape
from retape import func, nn, vmap
from retape.autograd import Function
from support import assert_same, normal, perceptron


def real(*shape, seed=0, lib=retape):
    return normal(*shape, seed=seed, lib=lib, dtype="float64")


def on_both(torch, program):
    assert_same(program(retape), program(torch))


def test_in_dims_and_out_dims_nest_as_the_arguments_do(torch):
    def program(lib):
        def function(parts, scale, *, shift):
            total = parts["a"] @ parts["b"] * scale + shift
            return {"total": total, "shared": parts["b"] * 2}, total.sum()

        parts = {"a": real(2, 5, 3, lib=lib), "b": real(3, 4, seed=1, lib=lib)}
        in_dims, out_dims = ({"a": 1, "b": None}, -1), ({"total": -1, "shared": None}, 0)
        mapped = lib.vmap(function, in_dims, out_dims)
        return mapped(parts, real(4, 5, lib=lib), shift=real(4, lib=lib))

    on_both(torch, program)


class ByBackwardPasses:
    """The transforms as loops over plain backward passes, with no interpreter."""

    @staticmethod
    def jacrev(f):
        def jacobian(x):
            x = x.clone() if x.requires_grad else x.detach().requires_grad_()
            y = f(x)
            rows = [retape.autograd.grad(y_i, x, create_graph=True)[0] for y_i in y.flatten()]
            return retape.stack(rows).view(*y.shape, *x.shape)

        return jacobian

    grad = jacfwd = jacrev

    @classmethod
    def jvp(cls, f, primals, tangents):
        return None, cls.jacrev(f)(*primals) @ tangents[0]

    @staticmethod
    def vmap(f, dim):
        return lambda x: retape.stack([f(example) for example in x.unbind(dim)])


def transforms(lib, func):
    """Each takes a function of one tensor to another."""

    def jvp(f):
        return lambda x: func.jvp(f, (x,), (x.cos(),))[1]

    def grad(f):
        return func.grad(lambda x: f(x).sin().sum())

    def mapped(f):
        return lambda x: func.vmap(f, 1)(lib.stack([x, x.sin()], 1)).prod(0)

    def diagonal_of(jacobian):
        return lambda f: lambda x: (jacobian(f)(x) * x).sum(-1)

    jacobians = {"jacrev": diagonal_of(func.jacrev), "jacfwd": diagonal_of(func.jacfwd)}
    return {"jvp": jvp, "grad": grad, "vmap": mapped, **jacobians}


ORDERS = list(itertools.product(transforms(retape, func), repeat=3))


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_transforms_nest_in_any_order(torch, order):
    def program(lib, func):
        weight = real(3, 3, seed=1, lib=lib).requires_grad_()

        def function(x):
            y = (weight @ x).tanh() * x.softmax(0)
            y[1:] *= x[:2]
            return y

        for name in order:
            function = transforms(lib, func)[name](function)
        result = function(real(3, lib=lib))
        return result, lib.autograd.grad(result.square().sum(), weight)

    found = program(retape, func)
    assert_same(found, program(retape, ByBackwardPasses))
    if torch:
        assert_same(found, program(torch, torch.func))


def test_an_inner_tangent_is_not_confused_with_an_outer_one():
    one = retape.tensor(1.0)

    def outer(x):
        return x * func.jvp(lambda y: x + y, (one,), (one,))[1]

    assert func.jvp(outer, (one,), (one,))[1] == 1


def test_forward_mode_is_one_pass_and_leaves_no_tape():
    x = real(4)
    with retape.profile() as profile:
        value, change = func.jvp(retape.exp, (x,), (x,))
    assert [event.name for event in profile.events()] == ["exp", "mul"]
    assert not value.requires_grad
    assert not change.requires_grad


def test_tangents_follow_writes_through_any_view():
    def function(x):
        table = retape.zeros(3, 4, dtype=x.dtype)
        column = table[:, 1]
        table[0] = x * x
        table[1:, 1].add_(x[:2].exp())
        table[0, 3] = 5
        table[retape.tensor([2, 1]), retape.tensor([0, 3])] = x[2:]
        return column * table.mul_(x).sum(), table.as_strided((2, 2), (1, 5))

    assert_same(func.jacfwd(function)(real(4)), func.jacrev(function)(real(4)))


def test_detach_drops_a_tangent_and_no_grad_does_not(torch):
    def program(lib):
        def function(x):
            with lib.no_grad():
                y = x.sin()
            return y * x.detach()

        return lib.func.jvp(function, (real(3, lib=lib),), (real(3, seed=1, lib=lib),))

    on_both(torch, program)


def test_vmap_writes_in_place_to_what_each_example_has_of_its_own():
    def function(x, index):
        y = x.new_zeros(2, 3)
        y[0] = x
        y[1, index] = 7
        x.mul_(2)
        return y, retape.ones(3, dtype=x.dtype).index_put((index,), x[0])

    x, index = real(4, 3), retape.tensor([2, 0, 1, 1])
    looped = x.clone()
    expected = [retape.stack(part) for part in zip(*map(function, looped, index), strict=True)]
    assert_same(vmap(function)(x, index), expected)
    assert_same(x, looped)


@pytest.mark.parametrize("chunk_size", [None, 2])
def test_examples_draw_the_same_numbers_or_different_ones(chunk_size):
    def draws(x):
        noisy = nn.functional.dropout(x, 0.5), retape.randn(40), retape.randperm(40)
        return *noisy, retape.multinomial(x, 40, True), retape.empty_like(x).uniform_()

    x = retape.ones(3, 40)
    for result in vmap(draws, randomness="same", chunk_size=chunk_size)(x):
        assert (result == result[0]).all()
    for result in vmap(draws, randomness="different", chunk_size=chunk_size)(x):
        assert all((result[i] != result[i - 1]).any() for i in range(3))
    with pytest.raises(retape.ValueError, match="randomness"):
        vmap(draws)(x)


def test_attention_with_dropout_has_the_same_draws_in_each_mode():
    def attend(x):
        retape.manual_seed(0)
        return nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=0.4)

    x = real(2, 3, 2)
    assert_same(func.jacfwd(attend, randomness="same")(x), func.jacrev(attend)(x))
    assert_same(vmap(attend, randomness="same")(x), retape.stack([attend(row) for row in x]))


LAYERS = {
    "LSTM": (lambda: nn.LSTM(3, 4, 2, bidirectional=True), (5, 2, 3)),
    "GRU": (lambda: nn.GRU(3, 4), (5, 2, 3)),
    "encoder": (lambda: nn.TransformerEncoderLayer(4, 2, 6, dropout=0.0), (3, 2, 4)),
    "images": (
        lambda: nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1),
            nn.BatchNorm2d(4, track_running_stats=False),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
        ),
        (3, 2, 4, 6),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_map_and_push_forward(name):
    make, shape = LAYERS[name]
    layer = make().double()

    def function(x):
        result = layer(x)
        return result[0] if isinstance(result, tuple) else result

    x = real(2, *shape)
    assert_same(vmap(function)(x), retape.stack([function(example) for example in x]))
    assert_same(func.jacfwd(function)(x[0]), func.jacrev(function)(x[0]))
    slope = func.grad(lambda x: function(x).sin().sum())
    assert_same(vmap(slope)(x), retape.stack([slope(example) for example in x]))


def test_a_batch_takes_as_many_kernels_as_one_example():
    model = perceptron()

    def kernels(size):
        with retape.profile() as profile:
            vmap(func.jacrev(model))(normal(size, 5)).sum().backward()
        model.zero_grad()
        return len(profile.events())

    assert kernels(50) == kernels(2)


def test_jacobians_come_in_chunks_and_by_several_arguments(torch):
    def program(lib):
        def function(x, y):
            return {"a": x.sin() @ y, "b": x.sum()}, y * 2

        x, y = real(2, 3, lib=lib), real(3, 4, seed=1, lib=lib)
        forward = lib.func.jacfwd(function, (0, 1), has_aux=True)(x, y)
        return forward, lib.func.jacrev(function, (0, 1), has_aux=True, chunk_size=3)(x, y)

    on_both(torch, program)


class Sine(Function):
    """It has no rule but `backward`, and both go through NumPy."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return retape.tensor(np.sin(x.numpy(force=True)))

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return retape.tensor(grad.numpy(force=True) * np.cos(x.numpy(force=True)))


class SineWithRules(Sine):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_forward(x)
        return Sine.forward(ctx, x)

    @staticmethod
    def jvp(ctx, tangent):
        return tangent * ctx.saved_tensors[0].cos()

    @staticmethod
    def vmap(info, in_dims, x):
        assert x.shape[in_dims[0]] == info.batch_size
        return SineWithRules.apply(x.movedim(in_dims[0], -1)), -1


class ScaledExp(Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x, scale):
        return x.exp() * scale

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[1], output)
        ctx.save_for_forward(inputs[1], output)

    @staticmethod
    def backward(ctx, grad):
        scale, y = ctx.saved_tensors
        return grad * y, (grad * y / scale).sum()

    @staticmethod
    def jvp(ctx, tangent, scale_tangent):
        scale, y = ctx.saved_tensors
        return y * (tangent + scale_tangent / scale)


def test_a_function_without_rules_is_mapped_by_a_loop():
    x = real(4, 3)
    assert_same(vmap(Sine.apply)(x), x.sin())
    assert_same(vmap(func.jacrev(Sine.apply))(x), x.cos().diag_embed())
    with pytest.raises(retape.AutogradError, match="once differentiable"):
        func.jvp(Sine.apply, (x,), (x,))


def test_a_function_may_give_its_own_rules():
    x = real(4, 3)
    assert_same(vmap(SineWithRules.apply)(x), x.sin())
    assert_same(vmap(func.jacfwd(SineWithRules.apply))(x), x.cos().diag_embed())
    assert_same(func.jacfwd(func.jacfwd(SineWithRules.apply))(x[0, 0]), -x[0, 0].sin())


@pytest.mark.parametrize(
    "order", [*itertools.product(transforms(retape, func), repeat=2)], ids="-".join
)
def test_a_function_of_ops_is_transformed_as_its_ops_are(order):
    def program(scaled_exp):
        def function(x):
            return scaled_exp(x, x.sum() + 3)

        for name in order:
            function = transforms(retape, func)[name](function)
        return function(real(3))

    assert_same(program(ScaledExp.apply), program(lambda x, scale: x.exp() * scale))


def loss_of(weights, x):
    return (nn.functional.linear(x, weights["w"]).tanh() * weights["v"]).sum()


COMPILED = {
    "per sample": lambda w, x: vmap(func.grad(loss_of), (None, 0))(w, x),
    "jvp": lambda w, x: func.jvp(loss_of, (w, x), (w, x)),
    "jacrev": lambda w, x: func.jacrev(lambda x: x @ w["w"].T)(x),
    "jacfwd": lambda w, x: func.jacfwd(loss_of, 1)(w, x),
    "hessian": lambda w, x: func.hessian(loss_of, 1)(w, x),
    "draws": lambda w, x: vmap(lambda row: row * retape.rand(3), randomness="different")(x),
}


@pytest.mark.parametrize("name", COMPILED)
def test_a_compiled_transform_equals_eager_and_is_replayed(name):
    function = COMPILED[name]
    compiled = retape.compile(function)
    for seed in range(6):
        arguments = {"w": real(4, 3, seed=seed), "v": real(4, seed=seed)}, real(5, 3, seed=seed)
        retape.manual_seed(seed)
        expected = function(*arguments)
        retape.manual_seed(seed)
        assert_same(compiled(*arguments), expected)
    assert compiled.explain().startswith("Gear: replayed")


def test_a_compiled_function_can_be_transformed():
    model = perceptron().double()
    compiled, x = retape.compile(model), real(4, 5)
    for _ in range(4):
        compiled(x[0])
    assert_same(vmap(func.jacfwd(compiled))(x), vmap(func.jacrev(model))(x))


def escaped():
    kept = []
    vmap(lambda x: kept.append(x) or x)(real(2, 3))
    return kept[0] + 1


WEIGHT = real(3).requires_grad_()
MISTAKES = [
    ("another size", lambda: vmap(retape.add)(real(2, 3), real(4, 3))),
    ("no argument", lambda: vmap(retape.exp, None)(real(2))),
    ("has no axes", lambda: vmap(retape.exp)(real())),
    ("in_dims is 2", lambda: vmap(retape.exp, 2)(real(2, 3))),
    ("doesn't match", lambda: vmap(retape.exp, (0, 0))(real(2))),
    ("out_dims is None", lambda: vmap(retape.exp, 0, None)(real(2))),
    ("chunk_size", lambda: vmap(retape.exp, chunk_size=0)(real(2))),
    ("randomness must be", lambda: vmap(retape.exp, randomness="any")(real(2))),
    ("no values of its own", lambda: vmap(lambda x: x if x.sum() > 0 else -x)(real(2, 3))),
    ("no values of its own", lambda: vmap(lambda x: x[x > 0])(real(2, 3))),
    ("no values of its own", lambda: vmap(lambda x: x.numpy())(real(2, 3))),
    ("no values of its own", escaped),
    ("all examples share", lambda: vmap(lambda x: real(3).add_(x))(real(2, 3))),
    ("all examples share", lambda: vmap(nn.BatchNorm1d(3).double())(real(2, 4, 3))),
    ("func.grad", lambda: vmap(lambda x: (x @ WEIGHT).backward())(real(2, 3))),
    ("func.grad", lambda: vmap(lambda x: retape.autograd.grad(x @ WEIGHT, WEIGHT))(real(2, 3))),
    ("must have the shape", lambda: func.jvp(retape.exp, (real(2),), (real(3),))),
]


@pytest.mark.parametrize(("words", "mistake"), MISTAKES)
def test_a_mistake_raises_an_error_that_names_it(words, mistake):
    with pytest.raises(retape.Error, match=words):
        mistake()
    assert vmap(retape.neg)(retape.ones(2)).tolist() == [-1, -1]


@pytest.mark.parametrize("rule", [lambda g: 2 * g.detach(), lambda g: 2 * g.data, retape.ones_like])
def test_forward_mode_refuses_a_backward_that_it_cannot_differentiate(rule):
    class Double(Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, grad: rule(grad))

    with pytest.raises(retape.Error, match="Double: forward mode .* Give it a jvp"):
        func.jacfwd(Double.apply)(real(3))


def test_the_tangents_of_a_hessian_pass_through_no_grad(torch):
    def program(lib):
        def quartic(x):
            with lib.no_grad():
                square = x * x
            return (square * x * x).sum()

        return lib.func.hessian(quartic)(real(3, 2, lib=lib))

    on_both(torch, program)


def test_grad_takes_a_batch_of_gradients_and_feeds_tensors_that_retain_theirs(torch):
    def program(lib):
        x = real(3, lib=lib).requires_grad_()
        rows = lib.autograd.grad(x.sin(), x, real(4, 3, lib=lib), is_grads_batched=True)
        middle = 3 * x
        middle.retain_grad()
        return rows, lib.autograd.grad(middle.square().sum(), x), middle.grad, x.grad

    on_both(torch, program)


def test_gradgradcheck_takes_parameters_that_the_function_reaches_by_itself():
    model, x = nn.Linear(3, 2).double(), real(4, 3)
    assert retape.autograd.gradgradcheck(lambda *_: model(x).sin(), tuple(model.parameters()))
