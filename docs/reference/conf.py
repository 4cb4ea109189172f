"""Sphinx's settings for `make docs`: the manual, the tutorial, and the Python reference.

The sources are a copy of the repository's pages. This adds the front page, and a page for each
public module. Doxygen makes the C++ reference, from `Doxyfile`.
"""

import enum
import importlib
import inspect
import os
import pkgutil
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import jupyter_client
from sphinx.pycode import ModuleAnalyzer
from sphinx.util import inspect as sphinx_inspect

import retape

project = "retape"
release = retape.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = ["*.md", "*/*.md", "*/*.rst", "*/*.ipynb"]
exclude_patterns = ["README.md"]  # The front page includes it.

default_role = "literal"
smartquotes = False  # Quoted words are mostly strings to type.
autodoc_member_order = "alphabetical"
autodoc_preserve_defaults = True
add_module_names = False
maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"
myst_heading_anchors = 4
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_merge_streams = True

html_theme = "furo"
html_title = f"retape {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = html_css_files = ["site.css"]

FRONT_PAGE = """\
```{{include}} README.md
```

```{{toctree}}
:hidden:
:caption: Manual

{manual}
```

```{{toctree}}
:hidden:
:caption: Reference

python/index
cpp
```
"""

CPP_PAGE = """\
# C++ reference

Doxygen makes it from the public headers, whose comments are also the docstrings of Python's ops.

- <a href="cpp/namespaceretape.html">The namespace <code>retape</code></a>
- <a href="cpp/classretape_1_1Tensor.html">The class <code>Tensor</code></a>
- <a href="cpp/annotated.html">All classes, by namespace</a>
- <a href="cpp/files.html">The headers, by topic</a>
"""


class LocalKernelManager(jupyter_client.AsyncKernelManager):
    """Talks to the tutorial's kernel through socket files, since it warns about open ports."""

    def __init__(self, **options: Any) -> None:
        self.folder = tempfile.TemporaryDirectory()
        super().__init__(transport="ipc", ip=f"{self.folder.name}/kernel", **options)


def public_modules() -> list[ModuleType]:
    names = [found.name for found in pkgutil.walk_packages(retape.__path__, "retape.")]
    return [retape, *(importlib.import_module(name) for name in names if "._" not in name)]


def exports(module: ModuleType) -> dict[str, Any]:
    """Its functions and classes, less those that its package has too, other than `retape`."""
    package = module.__name__.rpartition(".")[0]
    above = vars(sys.modules[package]) if "." in package else {}
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {k: v for k, v in values.items() if callable(v) and above.get(k) is not v}


def constants(name: str) -> str:
    """A paragraph that names the module's other values, such as the dtypes."""
    values = {key: getattr(sys.modules[name], key) for key in sys.modules[name].__all__}
    found = [f"`{k}`" for k, v in values.items() if not callable(v) and not inspect.ismodule(v)]
    return f"Constants: {', '.join(found)}.\n" if found else ""


def is_ours(value: Any) -> bool:
    """False for a wrapped method of another package, whose docstring was written for its site."""
    return (getattr(value, "__module__", None) or "retape").startswith("retape")


def takes_several(method: Any) -> bool:
    """Whether this is a `forward` whose arguments are worth showing."""
    is_forward = getattr(method, "__name__", "") == "forward"
    return is_forward and len(inspect.signature(method).parameters) > 2


def members(cls: type) -> list[str]:
    """Those that the class defines, or inherits from a base that has no entry of its own."""
    hidden = [base for base in cls.__mro__[1:] if id(base) not in DOCUMENTED]
    owners = [cls, *(base for base in hidden if base.__module__.startswith("retape"))]
    shown = {name for base in cls.__mro__[1:] if id(base) in DOCUMENTED for name in dir(base)}
    return sorted(
        {
            name
            for owner in owners
            for name, member in vars(owner).items()
            if name[0] != "_"
            and (inspect.isroutine(member) or isinstance(member, property))
            and is_ours(member)
            and (name not in shown or (owner is cls and member.__doc__) or takes_several(member))
        }
    )


def parameters(cls: type) -> str:
    """Those of a layer's `__init__`, since autodoc would show those of `Module.__new__`."""
    if not issubclass(cls, retape.nn.Module):
        return ""
    found = sphinx_inspect.signature(cls.__init__, bound_method=True)
    return sphinx_inspect.stringify_signature(
        found, show_return_annotation=False, unqualified_typehints=True
    )


def entry(module: str, name: str, value: Any) -> str:
    if not isinstance(value, type):
        return f".. autofunction:: {name}\n"
    if (home := DOCUMENTED[id(value)]) != f"{module}.{name}":
        return f".. class:: {name}\n\n   Another name for :class:`{home}`.\n"
    lines = [f".. autoclass:: {name}{parameters(value)}"]
    lines += ["   :show-inheritance:", ""] if public_base(value) is not object else [""]
    if issubclass(value, enum.Enum):
        lines += [f"   Values: {', '.join(f'`{key}`' for key in value.__members__)}.", ""]
    for member in members(value):
        is_property = isinstance(inspect.getattr_static(value, member), property)
        lines += [f"   .. auto{'property' if is_property else 'method'}:: {member}"]
    return "\n".join(lines) + "\n"


def heading(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n"


def python_pages() -> Iterator[tuple[str, str]]:
    """`Tensor` has so many methods that it gets a page of its own."""
    for name, values in EXPORTS.items():
        entries = [entry(name, k, v) for k, v in values.items() if v is not retape.Tensor]
        opening = [heading(name), f".. automodule:: {name}\n", constants(name)]
        yield name, "\n".join(opening + entries)
        if name == "retape":
            parts = [heading("retape.Tensor"), ".. currentmodule:: retape\n"]
            yield "retape.Tensor", "\n".join([*parts, entry(name, "Tensor", retape.Tensor)])


def write_pages(app: Any) -> None:
    source = Path(app.srcdir)
    (source / "python").mkdir(exist_ok=True)
    contents = ""
    for name, text in python_pages():
        (source / "python" / f"{name}.rst").write_text(text)
        contents += f"   {name.removeprefix('retape.')} <{name}>\n"
    index = f"{heading('Python reference')}\n.. toctree::\n   :maxdepth: 1\n\n{contents}"
    (source / "python" / "index.rst").write_text(index)
    (source / "cpp.md").write_text(CPP_PAGE)

    # The README's table of pages gives their order.
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?\.md)\)", (source / "README.md").read_text(), re.M)
    listed.insert(listed.index("docs/start.md") + 1, "examples/tutorial.ipynb")
    others = ["benchmarks/README.md", "CONTRIBUTING.md", "CHANGELOG.md"]
    (source / "index.md").write_text(FRONT_PAGE.format(manual="\n".join(listed + others)))


def unlink_folders(app: Any, page: str, text: list[str]) -> None:
    """A link to a folder works only in the repository, so here it is plain text."""

    def replace(link: re.Match[str]) -> str:
        return link[1] if (Path(app.srcdir, page).parent / link[2]).is_dir() else link[0]

    text[0] = re.sub(r"\[([^]\n]+)\]\(([\w./-]+)\)", replace, text[0])


def public_base(cls: type) -> type | str:
    """A link to the nearest base that has an entry, or else the nearest from another package."""
    found = [DOCUMENTED[id(base)] for base in cls.__mro__[1:] if id(base) in DOCUMENTED]
    foreign = [base for base in cls.__mro__[1:] if not base.__module__.startswith("retape")]
    return f":class:`{found[0]}`" if found else foreign[0]


def public_bases(app: Any, name: str, cls: type, options: Any, bases: list[Any]) -> None:
    bases[:] = [public_base(cls)]


EXPORTS = {module.__name__: found for module in public_modules() if (found := exports(module))}
DOCUMENTED = {
    id(value): f"{module}.{name}"
    for module, values in reversed(EXPORTS.items())
    for name, value in values.items()
}
# A class that several modules export is described in the one that defines it, if that is public.
DOCUMENTED |= {
    id(value): f"{module}.{name}"
    for module, values in EXPORTS.items()
    for name, value in values.items()
    if isinstance(value, type) and (value.__module__, value.__name__) == (module, name)
}


def hide_overloads(app: Any) -> None:
    """Those of `compile` are for type checkers, and don't name its options."""
    analyzer = ModuleAnalyzer.for_module(retape.compile.__module__)
    analyzer.analyze()
    analyzer.overloads.clear()


def setup(app: Any) -> None:
    os.environ["TQDM_DISABLE"] = "1"  # A page can't erase the tutorial's progress bars.
    jupyter_client.AsyncKernelManager = LocalKernelManager  # MyST-NB has no setting for this.
    app.connect("builder-inited", write_pages)
    app.connect("builder-inited", hide_overloads)
    app.connect("source-read", unlink_folders)
    app.connect("autodoc-process-bases", public_bases)
