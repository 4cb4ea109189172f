"""Packs what `make gpu-check` needs: bundle.py BUILD ARCHIVE

It is run by the Python that the build is for. The other machine brings only that Python, the C and
C++ libraries, the driver and CUDA's own libraries.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIMIT = 50_000_000
THE_MACHINES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|retape)\.so")
CLUTTER = shutil.ignore_patterns("__pycache__")


def output_of(*command: object) -> str:
    return subprocess.run(
        [*map(str, command)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main(build: str, archive: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "gpu-check")
        site = bundle / "python"
        shutil.copytree(ROOT / "python" / "retape", site / "retape", ignore=CLUTTER)
        output_of("cmake", "--install", build, "--component", "python", "--strip", "--prefix", site)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
        output_of(*pip, "--target", site, "numpy", "pytest")

        (bundle / "lib").mkdir()
        for name, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", f"{build}/libretape.so")):
            if not THE_MACHINES.match(name):
                shutil.copy(path, bundle / "lib" / name)
        for folder in ("tests/python", "benchmarks"):
            shutil.copytree(ROOT / folder, bundle / folder, ignore=CLUTTER)
        mock = bundle / "tests" / "cuda_mock"
        built = Path(build, "tests", "cuda_mock")
        shutil.copytree(built / "with_nccl", mock / "with_nccl", symlinks=True)
        shutil.copy(built / "libretape_cuda.so", mock)
        shutil.copy(built / "one_rank", bundle)
        shutil.copy(ROOT / "pyproject.toml", bundle)
        for name in ("check.py", "journal.py", "planted.py"):
            shutil.copy(Path(__file__).with_name(name), bundle)
        (bundle / "python-version").write_text(sysconfig.get_python_version())
        output_of("tar", "-czf", archive, "-C", scratch, bundle.name)
    size = Path(archive).stat().st_size
    print(f"{archive}: {size / 1e6:.1f} MB")
    sys.exit(size > LIMIT)


if __name__ == "__main__":
    main(*sys.argv[1:])
