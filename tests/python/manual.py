"""A page of the manual, and its blocks of code as programs."""

import json
import os
import re
import shlex
import subprocess
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

import retape

ROOT = Path(__file__).parents[2]
BUILD = Path(retape.__file__).parents[2]
FENCE = re.compile(r"^( *)```(\w*) *(\S*)\n(.*?)^\1```$", re.M | re.S)
INCLUDE = re.compile(r"^#include.*", re.M)


class Block(NamedTuple):
    language: str
    source: str  # The file that it is quoted from, if any.
    text: str
    line: int


class Page:
    def __init__(self, name):
        self.name, self.path = name, ROOT / name
        text = self.path.read_text()
        self.prose = FENCE.sub("", text)
        self.blocks = [
            Block(m[2], m[3], textwrap.dedent(m[4]), text.count("\n", 0, m.start(4)) + 1)
            for m in FENCE.finditer(text)
        ]

    def links(self):
        targets = re.findall(r"\]\((\S+?)\)", re.sub(r"`.*?`", "", self.prose))
        return [target for target in targets if "://" not in target]

    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.M)
        return [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]

    def code(self, language):
        return [block for block in self.blocks if block.language == language and not block.source]

    def script(self):
        """The Python blocks, each on the lines that it has in the page."""
        text = ""
        for block in self.code("python"):
            text += "\n" * (block.line - 1 - text.count("\n")) + block.text
        return text

    def program(self):
        """The C++ blocks. Without a `main`, each is a scope inside that of the block before."""
        blocks = self.code("cpp")
        parts = [f'#line {block.line} "{self.path}"\n{block.text}' for block in blocks]
        if any("int main(" in part for part in parts):
            return "".join(parts)
        headers = ["#include <retape/retape.h>", "#include <cassert>"]
        headers += INCLUDE.findall("".join(parts))
        body = "".join("{\n" + INCLUDE.sub("", part) for part in parts) + "}" * len(parts)
        return "\n".join([*headers, "int main()", body])

    def build_program(self, folder):
        executable = folder / "program"
        source = executable.with_suffix(".cpp")
        source.write_text(self.program())
        library = ["-L", BUILD, "-lretape", f"-Wl,-rpath,{BUILD}"]
        library += shlex.split(os.environ.get("LDFLAGS", ""))  # As CMake takes them.
        subprocess.run([*compiler(), source, "-o", executable, *library], check=True)
        return executable


def compiler():
    """The command of the build that the package is in, with its folders of headers."""
    commands = BUILD / "compile_commands.json"
    if not (commands.exists() and (BUILD / "libretape.so").exists()):
        pytest.skip("there is no build of the shared library beside an installed package")
    entries = json.loads(commands.read_text())
    command = next(e["command"] for e in entries if e["file"].endswith("src/core/tensor.cpp"))
    words = shlex.split(command)
    folders = [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
    return [words[0], "-std=c++20", "-Wall", f"-I{ROOT / 'include'}", *folders]
