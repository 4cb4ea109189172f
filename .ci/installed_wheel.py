"""Checks the repaired wheel that this interpreter has installed, built with MPI and CUDA."""

from importlib.metadata import files
from pathlib import Path

import retape

paths = [Path(file) for file in files("retape") or []]
names = {path.name for path in paths}
bundled = {path.name for path in paths if path.parent.name == "retape.libs"}
notices = {path.name for path in paths if path.parent.name == "third-party"}
print("bundled:", *sorted(bundled))
print("notices:", *sorted(notices))

assert not [path for path in paths if path.suffix in (".h", ".cmake")], "parts of the C++ package"
assert {"libretape_cuda.so", "libretape_mpi.so", "py.typed"} <= names
assert not [name for name in bundled if name.startswith(("libmpi", "libcu", "libnccl"))]
for library in ("libopenblas", "libgfortran", "libhwy"):
    assert any(name.startswith(library) for name in bundled), library
    assert any(name.startswith(library) for name in notices), library

assert retape.allclose(retape.linalg.inv(2 * retape.eye(3)), retape.eye(3) / 2)
assert retape.distributed.is_available()
loaded = Path("/proc/self/maps").read_text().split()
assert all(any(word.endswith(name) for word in loaded) for name in bundled)
