"""Runs clang-tidy over the C++ of a build folder: tidy.py BUILD [FILE_OR_FOLDER ...]

clang-tidy spends most of its time in the headers of the standard library, again for each file. So
files are joined into a few large units. Two files may have private names that clash: the one that
then fails to compile moves on to another unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILES_PER_UNIT = 32
# One SIMD target stands for all, so that Highway doesn't include each file several times.
FLAGS = ["-std=c++20", "-w", "-ferror-limit=0", "-DHWY_COMPILE_ONLY_STATIC"]
# Each program has a `main` and each file of bindings an `area`, so these are numbered apart.
NAMES_OF_EVERY_FILE = ["main", "area"]
START_OF_FINDING = re.compile(r"^(?=\S+: (?:warning|error): )", re.MULTILINE)


def preprocessor_flags(commands: list[str]) -> list[str]:
    """The definitions and the include paths of all the commands, each once."""
    words = shlex.split(" ".join(commands).replace("-isystem ", "-isystem"))
    return list(dict.fromkeys(word for word in words if word.startswith(("-D", "-I", "-isystem"))))


def findings_in(files: list[str], flags: list[str]) -> list[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        for index, file in enumerate(files):
            for name in NAMES_OF_EVERY_FILE:
                unit.write(f"#undef {name}\n#define {name}(...) {name}_{index}(__VA_ARGS__)\n")
            unit.write(f'#include "{file}"  // NOLINT\n')
        unit.flush()
        options = [f"--config-file={ROOT}/.clang-tidy", f"--header-filter=^{re.escape(str(ROOT))}/"]
        command = ["clang-tidy", "--quiet", *options, unit.name, "--", *FLAGS, *flags]
        result = subprocess.run(command, capture_output=True, text=True)
    findings = START_OF_FINDING.split(result.stdout)[1:]
    if result.returncode and not findings:
        sys.exit(f"clang-tidy failed on {files}:\n{result.stdout}{result.stderr}")
    return findings


def check(files: list[str], flags: list[str]) -> list[str]:
    """The findings in `files`. A compiler error counts only if its file has it alone too."""
    findings = findings_in(files, flags)
    errors = [finding for finding in findings if "[clang-diagnostic-error]" in finding]
    if not errors or len(files) == 1:
        return findings

    # Of the files that an error mentions, the last is the one that came to grief.
    mentioned = [[file for file in files if file in error] for error in errors]
    failed = sorted({some[-1] for some in mentioned if some})
    if not all(mentioned) or failed == files:
        half = len(files) // 2
        return check(files[:half], flags) + check(files[half:], flags)
    sound = [each for each in findings if each not in errors and not each.startswith((*failed,))]
    return sound + check(failed, flags)


def units_of(files: list[str]) -> list[list[str]]:
    """Neighbours under one top-level folder, which mostly include the same headers."""
    apart = ("src/plugins/cuda", "src/plugins", "tests/cuda_mock")
    folders: dict[str, list[str]] = {}
    for file in files:
        path = Path(file).relative_to(ROOT)
        folders.setdefault(next(filter(path.is_relative_to, apart), path.parts[0]), []).append(file)
    return [
        group[start : start + FILES_PER_UNIT]
        for group in folders.values()
        for start in range(0, len(group), FILES_PER_UNIT)
    ]


def main(build: str, *paths: str) -> None:
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    # The CUDA plugin is read as the mock of CUDA builds it.
    entries = [entry for entry in entries if "/retape_cuda.dir/" not in entry["command"]]
    commands = {str(Path(entry["file"]).resolve()): entry["command"] for entry in entries}
    wanted = tuple(str(Path(path).resolve()) for path in paths or [ROOT])
    files = sorted(file for file in commands if file.startswith(wanted) and "/_deps/" not in file)
    if not files:
        sys.exit(f"{build} compiles nothing in {', '.join(wanted)}")

    def check_unit(unit: list[str]) -> list[str]:
        return check(unit, preprocessor_flags([commands[file] for file in unit]))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = {each for some in pool.map(check_unit, units_of(files)) for each in some}
    print(*sorted(findings), f"clang-tidy: {len(findings)} findings in {len(files)} files", sep="")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main(*sys.argv[1:])
