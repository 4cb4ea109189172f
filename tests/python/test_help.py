"""What `help()`, `inspect` and editors show of each public name."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import pydoc
import re
import runpy
from pathlib import Path

import pytest

import retape
import retape.nn.functional as F

ROOT = Path(__file__).parents[2]


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] == "retape"


def public_modules():
    names = [found.name for found in pkgutil.walk_packages(retape.__path__, "retape.")]
    return [retape, *(importlib.import_module(name) for name in names if "._" not in name)]


def public_names():
    """Each function and class of a public module, and each method and property of those classes."""
    found = {}
    for module in public_modules():
        for name, value in vars(module).items():
            if name[0] != "_" and callable(value) and is_ours(value):
                found.setdefault(id(value), (f"{module.__name__}.{name}", value))
    members = {
        f"{path}.{name}": getattr(cls, name)
        for path, cls in found.values()
        if isinstance(cls, type)
        for owner in filter(is_ours, cls.__mro__)
        for name in vars(owner)
        if name[0] != "_"
    }
    return dict(found.values()) | {
        path: member
        for path, member in members.items()
        if callable(member) or isinstance(member, property)
    }


def summary_of(value):
    """The first paragraph that is no signature. A method may inherit it, but a class may not."""
    text = value.__doc__ if isinstance(value, type) else inspect.getdoc(value)
    paragraphs = (" ".join(part.split()) for part in (text or "").split("\n\n"))
    return next((part for part in paragraphs if not re.match(r"\w+\(", part)), "")


def test_every_public_name_has_a_sentence():
    names = public_names()
    assert {"retape.exp", "retape.Tensor.exp_", "retape.nn.Linear.forward"} <= names.keys()
    summaries = {path: summary_of(value) for path, value in names.items()}
    is_sentence = re.compile(r"[A-Z`]\S*( \S+){2,}\.").fullmatch
    assert {path: text for path, text in summaries.items() if not is_sentence(text)} == {}


def test_every_public_callable_has_a_signature():
    def lacks_signature(value):
        try:
            inspect.signature(value)
        except ValueError:
            return True
        return False

    names = public_names()
    assert [path for path in names if callable(names[path]) and lacks_signature(names[path])] == []


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (retape.mm, "(input: Tensor, mat2: Tensor) -> Tensor"),
        (retape.ones(2).softmax, "(dim: int, dtype: dtype | None = None) -> Tensor"),
        (retape.Tensor.view, "(self, *size: int | Sequence[int]) -> Tensor"),
        (F.gelu, "(input: Tensor, *, approximate: str = 'none') -> Tensor"),
        (retape.Generator, "(device='cpu')"),
        (retape.Generator().set_state, "(new_state: Tensor) -> None"),
    ],
)
def test_a_native_signature_has_names_types_and_defaults(function, expected):
    assert str(inspect.signature(function)) == expected


def test_overloads_are_all_listed_and_the_signature_is_the_fullest():
    assert len(re.findall(r"^max\(", retape.max.__doc__, re.MULTILINE)) == 3
    assert "(input: Tensor, dim: int = ..., keepdim: bool" in str(inspect.signature(retape.max))


def test_help_says_that_batch_matmul_transposes_by_default():
    text = pydoc.render_doc(retape.batch_matmul, renderer=pydoc.plaintext)
    assert "transpose_b: bool | None = None" in text
    assert "`transpose_b=None` means true" in text
    assert "`transpose_b`: Whether `b` is (..., n, k). None, the default, means true." in text


def test_help_on_a_module_lists_its_native_functions():
    text = pydoc.render_doc(F, renderer=pydoc.plaintext)
    assert "gelu(input: Tensor" in text.partition("\nFUNCTIONS\n")[2]


def test_a_description_is_the_headers_comment_with_pythons_names():
    header = (ROOT / "include/retape/ops/elementwise.h").read_text()
    assert "/// Computes `a + alpha * b` for each element." in header
    assert retape.add.__doc__.startswith("Computes `input + alpha * other` for each element.")
    assert retape.Tensor.add.__doc__.startswith("Computes `self + alpha * other`")
    assert retape.Tensor.add_.__doc__.startswith("The in-place form of `add`")
    assert retape.Tensor.add_.__doc__.endswith(retape.Tensor.add.__doc__)


def test_the_stubs_have_the_descriptions():
    stub = ast.parse((ROOT / "python/retape/_C/functions.pyi").read_text())
    dense = next(node for node in stub.body if getattr(node, "name", "") == "dense")
    assert ast.get_docstring(dense) == retape.dense.__doc__


def test_comments_are_read_with_their_scopes_and_parameters(tmp_path):
    (tmp_path / "a.h").write_text("""
namespace retape::nn {
struct Options {
  int trailing = 1;  ///< After.
  /// Before.
  Dims leading = {0, 1};
};
// Not a description.
Tensor plain(const Tensor& x);
class Layer {
 public:
  /// Inline.
  int size(int axis) const { return other(axis); }
};
/// One line,
/// wrapped.
///
/// Another.
Tensor op(const Tensor& x, const Dims& dim = {-2, -1},
          const Options& options = {});
}  // namespace retape::nn
""")
    read = runpy.run_path(str(ROOT / "python/tools/read_headers.py"))["read"]
    parameters = [("Tensor", "x"), ("Dims", "dim"), ("Options", "options")]
    assert read(tmp_path) == {
        "functions": {
            "retape::nn::Layer::size": [{"comment": "Inline.", "parameters": [("int", "axis")]}],
            "retape::nn::op": [
                {"comment": "One line, wrapped.\n\nAnother.", "parameters": parameters}
            ],
        },
        "fields": {"retape::nn::Options": {"trailing": "After.", "leading": "Before."}},
    }


def test_the_examples_run():
    examples = {
        path: value.__doc__
        for path, value in public_names().items()
        if ">>> " in (value.__doc__ or "") and is_ours(value)
    }
    core = "matmul dense batch_matmul collapse_sum_to collapse_sum_like gradcheck compile fit"
    assert {f"retape.{name}" for name in core.split()} <= examples.keys()
    runner = doctest.DocTestRunner(verbose=False)
    for path, text in examples.items():
        retape.manual_seed(0)
        runner.run(doctest.DocTestParser().get_doctest(text, {"retape": retape}, path, None, 0))
    assert runner.failures == 0
