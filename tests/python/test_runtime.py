"""Threads, settings, profiles, files and type stubs."""

import gzip
import json
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import retape
from support import run_script


def test_threads_multiply_at_once():
    def multiply(case):
        ones = retape.ones(256, 256)
        flags = {"transpose_a": case % 2 == 0, "transpose_b": case < 2}
        return {(retape.matmul(ones, ones, **flags) == 256).sum().item() for _ in range(20)}

    assert list(ThreadPoolExecutor(4).map(multiply, range(4))) == [{256 * 256}] * 4


def test_a_long_kernel_lets_other_threads_run():
    ones, gate, ran = retape.ones(512, 512), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(gate.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Python itself never takes the GIL from this thread.
    try:
        gate.set()
        assert any((ones @ ones).ndim and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_child_forked_after_threaded_work_multiplies_too():
    output = run_script("""
        import os, warnings, retape
        warnings.simplefilter("ignore", DeprecationWarning)
        retape.set_num_threads(2)
        ones = retape.ones(512, 512)
        ones @ ones
        child = os.fork()
        if child:
            os.waitpid(child, 0)
        print((ones @ ones).mean().item())
    """)
    assert output.split() == ["512.0", "512.0"]


@pytest.mark.parametrize(
    ("own", "openmp", "expected"), [("", "5", 5), ("", "7,2", 7), ("3", "5", 3), ("", "all", 1)]
)
def test_the_thread_count_follows_the_environment(monkeypatch, own, openmp, expected):
    monkeypatch.setenv("RETAPE_NUM_THREADS", own)
    output = run_script(f"""
        import os, retape
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        os.environ["OMP_NUM_THREADS"] = "{openmp}"
        print(retape.get_num_threads())
    """)
    assert int(output) == expected


def test_idle_threads_hold_little_memory():
    output = run_script("""
        import resource, threading, retape
        from concurrent.futures import ThreadPoolExecutor

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() >> 20

        def work(_):
            with one_at_a_time:
                for millions in range(3, 8):
                    retape.ones(millions << 20)
            all_are_done.wait()

        one_at_a_time, all_are_done, before = threading.Lock(), threading.Barrier(6), resident()
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
            print(resident() - before)
    """)
    assert int(output) < 200  # Each thread has used 100 MB.


def test_settings_are_checked_and_shown():
    before = retape.get_gemm_backend()
    for name in [*retape.gemm_backends(), before]:
        retape.set_gemm_backend(name)
        assert retape.get_gemm_backend() == name
    assert retape.__version__ in retape.show_config()
    with pytest.raises(ValueError, match="fastest"):
        retape.set_gemm_backend("fastest")
    with pytest.raises(ValueError, match="set_num_threads"):
        retape.set_num_threads(-(2**32) + 1)


def test_a_profile_has_eager_and_replayed_kernels(tmp_path):
    x, compiled = retape.ones(3), retape.compile(retape.tanh)
    with retape.profile() as profile:
        compiled(x.exp())
    x.log()
    assert [(e.name, e.replayed) for e in profile.events()] == [("exp", False), ("tanh", True)]
    assert "tanh" in profile.table()
    profile.export_chrome_trace(tmp_path / "trace.json")
    assert "tanh" in json.dumps(json.loads((tmp_path / "trace.json").read_text()))


def test_memory_stats_count_live_and_peak_bytes():
    retape.reset_peak_memory_stats()
    before = retape.memory_stats()
    retape.empty(1000)
    assert retape.memory_stats().peak_bytes - before.peak_bytes == 4000


def test_read_idx_takes_paths_and_raises_os_errors(tmp_path):
    path, content = tmp_path / "labels.gz", bytes([0, 0, 8, 1, 0, 0, 0, 3, 7, 8, 9])
    with pytest.raises(OSError, match="labels.gz"):
        retape.data.read_idx(path)
    path.write_bytes(gzip.compress(content))
    assert retape.data.read_idx(path).tolist() == [7, 8, 9]
    path.write_bytes(content[:-1])
    with pytest.raises(retape.FileError):
        retape.data.read_idx(str(path))


def test_the_type_stubs_are_those_of_the_extension():
    writer = runpy.run_path(str(Path(__file__).parents[2] / "python/tools/write_stubs.py"))
    for path, text in writer["stubs"]().items():
        assert path.read_text() == text, "Build the target retape_stubs."


def test_a_script_may_set_pytorchs_switches():
    printed = run_script("""
        import retape
        import retape.backends.cudnn as cudnn

        print(cudnn.deterministic, cudnn.benchmark, retape.backends.mps.is_available())
        retape.backends.cudnn.deterministic = cudnn.benchmark = True
        retape.use_deterministic_algorithms(True, warn_only=True)
        for precision in ("high", "medium", "highest"):
            retape.set_float32_matmul_precision(precision)
            print(retape.backends.cuda.matmul.allow_tf32)
    """)
    assert printed.split() == ["False", "False", "False", "True", "True", "False"]
    with pytest.raises(ValueError, match="'low'"):
        retape.set_float32_matmul_precision("low")


def test_a_long_plan_lets_go_of_the_interpreter_after_a_subinterpreter_has_existed():
    module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    run_script(f"""
        import {module} as interpreters, retape
        interpreters.destroy(interpreters.create())
        solve = retape.compile(lambda x: retape.linalg.inv(x @ x) @ x)
        for _ in range(5):
            assert retape.allclose(solve(retape.eye(200)), retape.eye(200))
    """)
