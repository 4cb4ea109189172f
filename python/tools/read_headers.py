"""Collects the `///` comments of the public headers, from which `retape._help` makes docstrings.

    read_headers.py INCLUDE_FOLDER OUTPUT.json

The build runs it. In place of parsing C++, it relies on the layout that clang-format gives.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NAMESPACE = re.compile(r"namespace ([\w:]+) \{")
CLASS = re.compile(r"(?:class|struct) (?:\[\[nodiscard\]\] )?(\w+)")
FUNCTION = re.compile(r"(?:template <.*?> )?[^(=]*? (\w+)\((.*)\)")
FIELD = re.compile(r"[^(=]* (\w+)(?: = .*)?;")
DEFAULT = re.compile(r" = (\{.*?\}|[^,]*)")
PARAMETER = re.compile(r"(\w+)[>&* ]+(\w+)(?:,|$)")


def declarations(header: str) -> Iterator[tuple[list[str], str, str]]:
    """For each declaration that has a comment: the scopes around it, its code, and the comment."""
    scopes: list[str] = []  # What each open brace belongs to, or "" for a function's body.
    comment: list[str] = []
    code = ""
    for line in header.splitlines():
        text, _, remark = line.partition("//")
        if remark.startswith("/"):
            comment.append(remark.lstrip("/<").strip())
        code = f"{code} {text.strip()}".strip()
        if not code.endswith((";", "{", "}", ":")) and not code.startswith("#"):
            continue
        if comment:
            paragraphs = "\n".join(comment).split("\n\n")
            yield scopes, code, "\n\n".join(" ".join(part.split()) for part in paragraphs)
        opened = NAMESPACE.match(code) or CLASS.match(code)
        depth = len(scopes) + code.count("{") - code.count("}")
        scopes = (scopes + [opened[1] if opened else ""] * depth)[:depth]
        comment, code = [], ""


def read(folder: Path) -> dict[str, Any]:
    """The overloads of each function, and the fields of each struct, by their qualified names."""
    functions: dict[str, list[Any]] = defaultdict(list)
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    for path in sorted(folder.rglob("*.h")):
        for scopes, code, comment in declarations(path.read_text(encoding="utf-8")):
            scope = "::".join(scopes)
            if function := FUNCTION.match(code.partition(" { ")[0]):
                parameters = PARAMETER.findall(DEFAULT.sub("", function[2]))
                functions[f"{scope}::{function[1]}"].append(
                    {"comment": comment, "parameters": parameters}
                )
            elif field := FIELD.match(code):
                fields[scope][field[1]] = comment
    return {"functions": functions, "fields": fields}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(read(Path(sys.argv[1]))))
