"""Runs programs in forked children, and says how each ended."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import retape
from misuse import scope

RESULT, EXCEPTION = "result", "exception"

PROGRAMS_PER_CHILD = 100
SPARE_BYTES = 1 << 30
# Both count processor time, which a busy machine doesn't stretch.
SECONDS_UNTIL_INTERRUPT = 0.2
SECONDS_UNTIL_HANG = 5

# What the standard library says when no check of ours has spoken first.
UNEXPLAINED = re.compile(r"std::|_M_|basic_string|vector::|bad[ _](\w+[ _])*(access|cast|call)")


def outcomes(programs, seconds_until_hang=SECONDS_UNTIL_HANG):
    """For each program RESULT, EXCEPTION, or what went wrong."""
    paths = [str(Path(module.__file__).parents[1]) for module in (retape, scope)]
    settings = {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-m", __name__, str(seconds_until_hang)],
            input=json.dumps(programs),
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | settings,
            check=True,
        )
    return json.loads(done.stdout)


class Interrupt(BaseException):
    pass


def interrupt(*_):
    raise Interrupt


def run(program, seconds_until_hang):
    code = compile(program, "<program>", "exec")
    retape.manual_seed(0)
    retape.set_grad_enabled(True)
    retape.set_default_dtype(retape.float32)
    signal.setitimer(signal.ITIMER_PROF, seconds_until_hang)
    try:
        try:
            # Python may loop as long as a huge count asks for, provided that Ctrl-C would stop it.
            if re.search(r"2\*\*|1e\d\d|inf\b", program):
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_UNTIL_INTERRUPT)
            exec(code, dict(vars(scope)))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except (SystemError, NameError) as error:
        return repr(error)
    except (Exception, Interrupt) as error:
        return repr(error) if UNEXPLAINED.search(str(error)) else EXCEPTION
    return RESULT


def confine():
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGVTALRM, interrupt)
    warnings.simplefilter("ignore")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def run_in_child(programs, seconds_until_hang):
    """The outcomes up to that of the first program that ends the child."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            confine()
            for program in programs:
                os.write(writing, f"{json.dumps(run(program, seconds_until_hang))}\n".encode())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading) as lines:
        found = [json.loads(line) for line in lines]
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGPROF:
        return [*found, "hang"]
    if len(found) < len(programs):
        return [*found, signal.Signals(-status).name if status < 0 else f"exit status {status}"]
    return found


def main():
    programs, found = json.load(sys.stdin), []
    while batch := programs[len(found) :][:PROGRAMS_PER_CHILD]:
        found += run_in_child(batch, float(sys.argv[1]))
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
