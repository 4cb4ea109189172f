"""The sources keep to the table of folders in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
# `dispatch` defines the grad mode of the first, and `io` the readers of the others.
DEFINED_LOWER_DOWN = {"retape/autograd.h", "retape/data/idx.h", "retape/data/npy.h"}


def depths():
    """The number of each folder's row, from the top."""
    rows = re.findall(r"^\| (`src/.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {name: i for i, row in enumerate(rows) for name in re.findall(r"(\w+)`", row)}


def includes(folder):
    files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    pattern = re.compile(r'^#include "(.*?)"', re.M)
    return [(file, header) for file in files for header in pattern.findall(file.read_text())]


def test_the_table_has_every_folder():
    assert set(depths()) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def test_a_folder_includes_only_from_the_rows_below_its_own():
    depth, faults = depths(), []
    for own in depth:
        for file, header in includes(ROOT / "src" / own):
            # A public header counts for the folder that it is named after, if there is one.
            other = re.split(r"[/.]", header.removeprefix("retape/"))[0]
            is_checked = other in depth and other != own and header not in DEFINED_LOWER_DOWN
            if is_checked and depth[other] <= depth[own]:
                faults.append(f"{file.relative_to(ROOT)} includes {header}")
    assert not faults


def test_a_public_header_includes_no_private_one():
    found = includes(ROOT / "include")
    assert found
    assert not [(file.name, header) for file, header in found if not header.startswith("retape/")]
