"""Checks the CUDA plugin on a GPU, from the unpacked bundle that this file lies in."""

import argparse
import json
import os
import shutil
import signal
import site
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

BUNDLE = Path(__file__).resolve().parent
TESTS = "tests/python/gpu"
# Without a capture of pytest's, what a crashing process prints reaches the log.
PYTEST = [sys.executable, "-m", "pytest", "-v", "--capture=no", "--tb=short", "--no-summary"]
PYTEST += ["-p", "no:cacheprovider", "-p", "journal"]
MOST_CRASHES = 20

FIRST_USE = """
import retape
x = retape.ones(128, 128, device="cuda")
assert retape.nn.functional.linear(x @ x, x, x[0]).sum().item() == 128**2 * (128**2 + 1)
print(retape.cuda.get_device_name())
"""


class Stage(NamedTuple):
    name: str
    seconds: int
    command: list[str]
    settings: dict[str, str]


def stages(options: argparse.Namespace) -> list[Stage]:
    """On a card, their seconds add up to 9 minutes and a half."""
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"

    def sanitized(tool: str, seconds: int, chosen: str) -> Stage:
        prefix = [sanitizer, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        command = [*([] if options.rehearse else prefix), *PYTEST, TESTS, "-k", chosen]
        return Stage(tool, seconds, command, {"RETAPE_CUDA_CACHE": "0"})

    training = "yardstick or fit"
    kernels = "packs or recurrent or bias or heads or bad_label or many_repeats"
    barriers = "(several_warps and not 2100) or few_outputs or group_norm or heads or step_counts"
    planted = ["planted.py"] if options.plant else []
    speed = [sys.executable, "benchmarks/gpu.py"]
    speed += ["tiny", "kernels", "--elements", "4096"] if options.rehearse else []
    speed += ["--without-torch"] if options.without_torch else []
    with_nccl = {"RETAPE_MODULE_PATH": str(BUNDLE / "tests/cuda_mock/with_nccl")}
    on_a_card = [
        Stage("card", 80, [sys.executable, "-c", FIRST_USE], {}),
        Stage("ops", 120, [*PYTEST, *planted, TESTS, "-k", f"not ({training})"], {}),
        Stage("training", 50, [*PYTEST, TESTS, "-k", training], {}),
        Stage("nccl", 20, [str(BUNDLE / "one_rank")], with_nccl if options.rehearse else {}),
        Stage("speed", 130, speed, {}),
        sanitized("memcheck", 90, f"first_derivatives or {kernels}"),
        sanitized("racecheck", 40, barriers),
        sanitized("initcheck", 40, f"few_outputs or {kernels}"),
    ]
    slowness = 10 if options.rehearse else 1
    return [stage._replace(seconds=stage.seconds * slowness) for stage in on_a_card]


def environment(rehearses: bool) -> dict[str, str]:
    # CUDA's libraries may be a toolkit's, or those that came with PyTorch.
    wheels = [lib for each in site.getsitepackages() for lib in Path(each).glob("nvidia/*/lib")]
    folders = [BUNDLE / "lib", BUNDLE / "python/retape", *wheels, "/usr/local/cuda/lib64"]
    folders.append(os.getenv("LD_LIBRARY_PATH"))
    settings = {
        "LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder),
        "PYTHONPATH": f"{BUNDLE / 'python'}:{BUNDLE}",
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    if rehearses:
        return {**os.environ, **settings, "RETAPE_MODULE_PATH": str(BUNDLE / "tests/cuda_mock")}
    return {**os.environ, **settings, "RETAPE_REQUIRE_GPU": "1"}


def exit_status(command: list[str], env: dict[str, str], log: Path, deadline: float) -> int | None:
    """None if the time has run out. Then the command is ended, with all that it has started."""
    with log.open("a") as file:
        process = subprocess.Popen(
            command, cwd=BUNDLE, env=env, stdout=file, stderr=file, start_new_session=True
        )
    try:
        return process.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run(stage: Stage, env: dict[str, str], logs: Path) -> tuple[bool, str]:
    """Whether it has passed, and its report. After a test's crash, a new process takes the rest."""
    log, journal = logs / f"{stage.name}.log", logs / f"{stage.name}.jsonl"
    log.write_text("")
    journal.write_text("")
    env = {**env, **stage.settings, "GPU_CHECK_JOURNAL": str(journal)}
    start, outcomes, status = time.monotonic(), {}, None
    for _ in range(MOST_CRASHES):
        known = len(outcomes)
        try:
            status = exit_status(stage.command, env, log, start + stage.seconds)
        except OSError as error:
            return False, f"{stage.name}: FAILED: {error}"
        outcomes = dict(map(json.loads, journal.read_text().splitlines()))
        if status is None or list(outcomes.values())[known:][-1:] != ["crashed"]:
            break
    if status is None and outcomes and outcomes[last := list(outcomes)[-1]] == "crashed":
        outcomes[last] = "unfinished"

    faults = [
        f"  {outcome}: {test}"
        for test, outcome in outcomes.items()
        if outcome not in ("passed", "skipped")
    ]
    has_passed = status == 0 and not faults
    facts = [f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).items()]
    if status is None:
        facts.append("out of time")
    elif status and not faults:
        facts.append(f"exit status {status}")
    facts.append(f"{time.monotonic() - start:.0f} s")
    heading = f"{stage.name}: {'passed' if has_passed else 'FAILED'} ({', '.join(facts)})"
    details = faults if outcomes else [f"  {line}" for line in log.read_text().splitlines()[-30:]]
    return has_passed, "\n".join([heading, *details])


def best_python() -> str:
    """One on the path with the bundle's version, and with PyTorch if any of them has it."""
    version = (BUNDLE / "python-version").read_text()
    probe = (
        "import importlib.util, sys;"
        "print('%d.%d' % sys.version_info[:2], importlib.util.find_spec('torch') is not None)"
    )
    names = ["python", "python3", f"python{version}"]
    found = [shutil.which(name, path=folder) for folder in os.get_exec_path() for name in names]
    answers = {
        python: subprocess.run([python, "-c", probe], capture_output=True, text=True).stdout.split()
        for python in dict.fromkeys(filter(None, [sys.executable, *found]))
    }
    fitting = [python for python, answer in answers.items() if answer[:1] == [version]]
    if not fitting:
        sys.exit(f"The bundle is for Python {version}, and there is none on the path.")
    return max(fitting, key=lambda python: answers[python][1] == "True")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, required=True, help="the folder for the results")
    parser.add_argument("--only", nargs="+", metavar="STAGE", help="run only these stages")
    parser.add_argument("--without-torch", action="store_true", help="time retape alone")
    parser.add_argument("--rehearse", action="store_true", help="run on the mock of CUDA")
    parser.add_argument("--plant", action="store_true", help="rehearse an illegal address too")
    options = parser.parse_args()
    options.rehearse |= options.plant
    options.without_torch |= options.rehearse
    if (python := best_python()) != sys.executable:
        os.execv(python, [python, *sys.argv])

    chosen = [stage for stage in stages(options) if stage.name in (options.only or [stage.name])]
    if unknown := set(options.only or []) - {stage.name for stage in chosen}:
        parser.error(f"there is no stage {unknown.pop()}")
    logs = options.logs.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    verdicts, reports = [], []
    for stage in chosen:
        has_passed, report = run(stage, environment(options.rehearse), logs)
        verdicts.append(has_passed)
        reports.append(report + "\n")
        print(report, flush=True)
        (logs / "summary.txt").write_text("".join(reports))
        if stage.name == "card" and not has_passed:
            break
    print(f"The logs are in {logs}.")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
