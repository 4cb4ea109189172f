"""Jobs of several ranks. `ranks.py` holds what they run and assert."""

import subprocess
import sys
from pathlib import Path

import pytest

import retape
from manual import Page
from support import run_script


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("function", ["collectives", "training", "details", "dealing"])
def test_ranks_agree(mpirun, function, ranks):
    mpirun(ranks, function)


@pytest.mark.parametrize("function", ["collectives", "training"])
def test_gpu_tensors_go_through_the_host_without_nccl(mpirun, monkeypatch, function):
    build = Path(retape.__file__).parents[2]
    if not (build / "tests" / "cuda_mock").exists():
        pytest.skip("there is no mock of CUDA beside an installed package")
    monkeypatch.setenv("RETAPE_MODULE_PATH", str(build / "tests" / "cuda_mock"))
    mpirun(2, function, "cuda")


def test_the_code_of_the_manuals_page_runs_alone_and_on_two_ranks(mpirun, tmp_path):
    page, script = Page("docs/distributed.md"), tmp_path / "train.py"
    script.write_text(page.script())
    for program in [sys.executable, script], [page.build_program(tmp_path)]:
        subprocess.run(program, check=True)
        mpirun(2, program=program)


def test_fit_averages_the_gradients_of_parameters_outside_the_model(mpirun):
    mpirun(2, "outside_the_model")


def test_the_buffers_of_rank_0_reach_the_next_forward_pass(mpirun):
    mpirun(2, "buffers")


def test_buckets_set_off_during_the_backward_pass(mpirun):
    mpirun(2, "overlap")


@pytest.mark.parametrize("order", ["retape-first", "mpi4py-first", "mpi4py-without-threads"])
def test_it_lives_beside_mpi4py(mpirun, order):
    pytest.importorskip("mpi4py")
    mpirun(2, "beside_mpi4py", order)


def test_a_collective_after_the_end_of_mpi_raises(mpirun):
    pytest.importorskip("mpi4py")
    assert mpirun(2, "after_finalize").count("MPI has been finalized") == 2


def test_a_killed_job_resumes_bit_for_bit(mpirun, tmp_path):
    folders = [tmp_path / "unbroken", tmp_path / "killed"]
    for folder in folders:
        folder.mkdir()
    assert mpirun(2, "fitting", folders[0]).count("epoch 3/3") == 1
    mpirun(2, "fitting", folders[1], 40, fails=True)
    assert "resumed after 1 epochs and 3 batches" in mpirun(2, "fitting", folders[1])
    unbroken, resumed = ((folder / "checkpoint").read_bytes() for folder in folders)
    assert unbroken == resumed
    assert "of 2 ranks, and this run has 3" in mpirun(3, "fitting", folders[1], fails=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["different_models"], "has 'weight', float32 (3, 2), rank 1 has 'weight', float32 (4, 2)"),
        (["different_shapes"], "of float32 (2,), but rank 1 is at all_reduce(sum) of float32 (3,)"),
        (["different_batches", "exit"], "rank 0 is at its exit, but rank 1 is at backward"),
        (["different_batches", "destroy"], "rank 0 is at destroy_process_group, but"),
        (["different_batches", "fit"], "rank 0 is at the end of its batches"),
        (["failing"], "on purpose"),
        (["absent"], "rank 0 has waited 0.5 s at barrier"),
    ],
    ids=str,
)
def test_a_job_that_goes_wrong_ends_with_the_cause(mpirun, arguments, words):
    assert words in mpirun(2, *arguments, fails=True)


def test_without_a_launcher_the_world_has_one_rank():
    script = """
        import retape, retape.distributed as dist
        dist.init_process_group("gloo")
        x = retape.ones(2)
        dist.all_reduce(x)
        model = retape.nn.parallel.DistributedDataParallel(retape.nn.Linear(2, 1))
        model(x).backward()
        print(dist.get_rank(), dist.get_world_size(), model.module.weight.grad.tolist())
        print(list(model.state_dict()), "libmpi" in open("/proc/self/maps").read())
    """
    assert run_script(script) == "0 1 [[1.0, 1.0]]\n['module.weight', 'module.bias'] False\n"


def test_another_launcher_is_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(retape.DistributedError, match="Use mpirun"):
        retape.distributed.init_process_group()
    with pytest.raises(ValueError, match="no process group"):
        retape.distributed.get_rank()


@pytest.mark.parametrize("setting", ["PMI_SIZE=2", "MPI_LOCALNRANKS=3", "PMI_ID=1"])
def test_the_launcher_of_another_mpi_is_refused(mpirun, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    script = """
        import retape
        try:
            retape.distributed.init_process_group()
        except retape.DistributedError as error:
            print(error, retape.distributed.is_initialized())
    """
    output = run_script(script)
    assert setting.replace("=", " is ") in output
    assert "another MPI" in output
    assert output.endswith("False\n")


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("examples", [0, 2, 11, 12])
def test_the_sampler_deals_as_pytorchs_does(torch, examples, drop_last):
    def shares(lib, shuffle, epoch=0):
        make = lib.utils.data.distributed.DistributedSampler
        samplers = [make(range(examples), 3, rank, shuffle, 7, drop_last) for rank in range(3)]
        for sampler in samplers:
            sampler.set_epoch(epoch)
        return [(len(sampler), list(sampler)) for sampler in samplers]

    assert shares(retape, False) == shares(torch, False)
    distinct = [{i for _, share in shares(lib, True) for i in share} for lib in (retape, torch)]
    assert len(distinct[0]) == len(distinct[1])
    assert examples < 3 or shares(retape, True) != shares(retape, True, epoch=1)
