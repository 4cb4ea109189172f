"""How `make gpu-check` gets over a crash."""

import importlib
import os

import pytest

from manual import ROOT

SOURCES = ROOT / "tests" / "gpu_check"


@pytest.mark.skipif(not SOURCES.exists(), reason="the bundle is the check itself")
def test_a_crash_names_its_test_and_the_others_stand(mock, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(SOURCES)
    check = importlib.import_module("check")
    dying = tmp_path / "test_dying.py"
    dying.write_text("import os\ndef test_dies(): os._exit(0)\ndef test_fails(): assert not os\n")
    stage = check.Stage("ops", 120, [*check.PYTEST, "planted.py", str(dying)], {})
    has_passed, report = check.run(stage, dict(os.environ), tmp_path)

    heading, *faults = report.splitlines()
    assert not has_passed
    assert heading.startswith("ops: FAILED (2 passed, 2 crashed, 1 failed, ")
    assert [(line.split()[0], line.split("::")[1]) for line in faults] == [
        ("crashed:", "test_the_planted_address"),
        ("crashed:", "test_dies"),
        ("failed:", "test_fails"),
    ]
    assert "an illegal memory access" in (tmp_path / "ops.log").read_text()
