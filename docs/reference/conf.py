"""Sphinx's settings for `make docs`: the manual, the tutorial, and the Python reference.

The sources are a copy of the repository's pages. This adds the front page, and a page for each
public module. Doxygen makes the C++ reference, from `Doxyfile`.
"""

import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import retape

project = "retape"
release = retape.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = ["*.md", "*/*.md", "*/*.rst", "*/*.ipynb"]
exclude_patterns = ["README.md"]  # The front page includes it.

default_role = "literal"
autodoc_member_order = "alphabetical"
autodoc_preserve_defaults = True
add_module_names = False
maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"
myst_heading_anchors = 4
nb_execution_mode = "force"
nb_execution_raise_on_error = True

html_theme = "furo"
html_title = f"retape {release}"
html_show_copyright = False
html_copy_source = False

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


def public_modules() -> list[ModuleType]:
    names = [found.name for found in pkgutil.walk_packages(retape.__path__, "retape.")]
    return [retape, *(importlib.import_module(name) for name in names if "._" not in name)]


def exports(module: ModuleType) -> dict[str, Any]:
    """Its functions and classes, less those that its package has too, other than `retape`."""
    package = module.__name__.rpartition(".")[0]
    above = vars(sys.modules[package]) if "." in package else {}
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {k: v for k, v in values.items() if callable(v) and above.get(k) is not v}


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
            and (name not in shown or (owner is cls and member.__doc__))
        }
    )


def entry(name: str, value: Any) -> str:
    if not isinstance(value, type):
        return f".. autofunction:: {name}\n"
    lines = [f".. autoclass:: {name}", "   :show-inheritance:", ""]
    for member in members(value):
        is_property = isinstance(inspect.getattr_static(value, member), property)
        lines += [f"   .. auto{'property' if is_property else 'method'}:: {member}"]
    return "\n".join(lines) + "\n"


def heading(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n"


def python_pages() -> Iterator[tuple[str, str]]:
    """`Tensor` has so many methods that it gets a page of its own."""
    for name, values in EXPORTS.items():
        entries = [entry(key, value) for key, value in values.items() if value is not retape.Tensor]
        yield name, "\n".join([heading(name), f".. automodule:: {name}\n", *entries])
        if name == "retape":
            parts = [heading("retape.Tensor"), ".. currentmodule:: retape\n"]
            yield "retape.Tensor", "\n".join([*parts, entry("Tensor", retape.Tensor)])


def write_pages(app: Any) -> None:
    source = Path(app.srcdir)
    (source / "python").mkdir(exist_ok=True)
    contents = ""
    for name, text in python_pages():
        (source / "python" / f"{name}.rst").write_text(text)
        contents += f"   {name}\n"
    index = f"{heading('Python reference')}\n.. toctree::\n   :maxdepth: 1\n\n{contents}"
    (source / "python" / "index.rst").write_text(index)
    (source / "cpp.md").write_text(CPP_PAGE)

    # The README's table of pages gives their order.
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?\.md)\)", (source / "README.md").read_text(), re.M)
    others = ["examples/tutorial.ipynb", "benchmarks/README.md", "CONTRIBUTING.md", "CHANGELOG.md"]
    (source / "index.md").write_text(FRONT_PAGE.format(manual="\n".join(listed + others)))


def unlink_folders(app: Any, page: str, text: list[str]) -> None:
    """A link to a folder works only in the repository, so here it is plain text."""

    def replace(link: re.Match[str]) -> str:
        return link[1] if (Path(app.srcdir, page).parent / link[2]).is_dir() else link[0]

    text[0] = re.sub(r"\[([^]\n]+)\]\(([\w./-]+)\)", replace, text[0])


def public_bases(app: Any, name: str, cls: type, options: Any, bases: list[Any]) -> None:
    """Names the nearest base that has an entry, by its public name."""
    found = [DOCUMENTED[id(base)] for base in cls.__mro__[1:] if id(base) in DOCUMENTED]
    foreign = [base for base in cls.__mro__[1:] if not base.__module__.startswith("retape")]
    bases[:] = [f":class:`{found[0]}`"] if found else foreign[:1]


EXPORTS = {module.__name__: found for module in public_modules() if (found := exports(module))}
DOCUMENTED = {
    id(value): f"{module}.{name}"
    for module, values in reversed(EXPORTS.items())
    for name, value in values.items()
}


def setup(app: Any) -> None:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", unlink_folders)
    app.connect("autodoc-process-bases", public_bases)
