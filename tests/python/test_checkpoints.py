"""`save`, `load` and `read_npy`."""

import io
import json
import math
import os
import struct
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import retape
from support import assert_same, normal, perceptron, run_script

DTYPES = ["bool", "uint8", "int8", "uint16", "int16", "int32", "int64", "float32", "float64"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.safetensors"


def everything(dtypes=DTYPES):
    return {
        "model": {"0.weight": retape.arange(6.0).view(2, 3), "0.bias": retape.tensor([-1.5, 2.0])},
        "dtypes": [retape.tensor([0, 1, 1], dtype=getattr(retape, name)) for name in dtypes],
        "state": {0: {"step": retape.tensor(3.0)}, "0": {"step": retape.zeros(0, 4)}},
        "plain": (None, True, -(2**63), 0.1, 1.0, -math.inf, 'naïve "<text>"\n\0', [], (), {}),
        "model.0.bias": retape.ones(1),
        "__metadata__": retape.ones(2),
    }


def test_a_nested_checkpoint_comes_back_with_its_order_types_and_values(path):
    retape.save(everything(), path)
    assert repr(retape.load(path, map_location="cpu")) == repr(everything())
    assert list(path.parent.iterdir()) == [path]


def test_a_file_of_format_version_1_loads():
    found = retape.load(Path(__file__).parents[1] / "data" / "version_1.safetensors")
    assert repr(found) == repr(everything([name for name in DTYPES if "16" not in name]))


def test_a_bare_value_and_a_stream_work():
    for value in (retape.arange(3), math.nan, None):
        stream = io.BytesIO()
        retape.save(value, stream)
        stream.seek(0)
        assert repr(retape.load(stream)) == repr(value)


def test_views_are_saved_by_their_elements_and_not_their_memory(path):
    x = retape.arange(6).view(2, 3)
    retape.save([x.T, x[1:, ::-2], x[0].expand(2, 3), retape.nn.Parameter(x * 1.0)[1]], path)
    assert [part.tolist() for part in retape.load(path)] == [
        [[0, 3], [1, 4], [2, 5]],
        [[5, 3]],
        [[0, 1, 2], [0, 1, 2]],
        [3, 4, 5],
    ]


def test_the_safetensors_package_reads_our_files(path):
    retape.save(everything(), path)
    theirs = safetensors.numpy.load_file(path)
    assert_same(theirs["model.0.weight"], everything()["model"]["0.weight"])
    assert_same([theirs[f"dtypes.{i}"] for i in range(len(DTYPES))], everything()["dtypes"])


@pytest.mark.usefixtures("needs_torch")
def test_weights_go_to_pytorch_and_back(torch, path):
    import safetensors.torch

    ours, theirs = perceptron(), perceptron(torch)
    retape.nn.init.normal_(ours[0].weight)
    retape.save(ours.state_dict(), path)
    theirs.load_state_dict(safetensors.torch.load_file(path))
    assert_same(ours(normal(4, 5)), theirs(normal(4, 5, lib=torch)))

    safetensors.torch.save_file(theirs.bfloat16().state_dict(), path)
    ours.load_state_dict(retape.load(path))
    assert_same(ours.state_dict(), theirs.float().state_dict())


def test_dtypes_that_we_lack_widen_exactly(path):
    arrays = {name: np.array([0, 1, 100], name) for name in DTYPES}
    arrays |= {n: np.array([np.iinfo(n).min, np.iinfo(n).max], n) for n in ("i2", "u2", "u4")}
    arrays["every float16"] = np.arange(2**16, dtype=np.uint16).view(np.float16)
    safetensors.numpy.save_file(arrays, path, metadata={"author": "someone"})
    loaded = retape.load(path)
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name].numpy(), array)


def cyclic():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        ({"a": [1, lambda: 2]}, TypeError, r"obj\['a'\]\[1\] can't be pickled"),
        (cyclic(), ValueError, "64 deep"),
        ({"a": retape.ones(1), "b": retape.ones(2, device="meta")}, ValueError, "'b' is a meta"),
    ],
)
def test_what_no_file_can_hold_is_refused_and_the_old_file_stays(path, value, error, words):
    retape.save("old", path)
    with pytest.raises(error, match=words):
        retape.save(value, path)
    assert (retape.load(path), list(path.parent.iterdir())) == ("old", [path])


def test_the_deepest_nesting_that_saves_loads(path):
    value = retape.ones(1)
    for _ in range(64):
        value = {"a": value}
    retape.save(value, path)
    assert repr(retape.load(path)) == repr(value)


def test_a_save_goes_through_a_link_keeps_the_mode_and_replaces_only_files(path):
    link, pipe = path.with_name("link"), path.with_name("pipe")
    retape.save(1, path)
    path.chmod(0o600)
    link.symlink_to(path)
    retape.save(2, link)
    assert (retape.load(path), link.is_symlink(), path.stat().st_mode & 0o777) == (2, True, 0o600)

    os.mkfifo(pipe)
    for use in (retape.load, lambda place: retape.save(3, place)):
        for place in (pipe, path.parent):
            with pytest.raises(retape.FileError, match="not a regular file"):
                use(place)
    with pytest.raises(retape.FileError, match="No such file"):
        retape.save(3, path.with_name("absent") / "file")
    with pytest.raises(FileNotFoundError):
        retape.load(path.with_name("absent"))


def test_writers_of_one_path_take_turns(path):
    def write(number):
        retape.save([retape.full((50_000 + number,), number)] * 3, path)
        parts = retape.load(path)
        return all((part == len(parts[0]) - 50_000).all() for part in parts)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write, range(24)))


def test_a_disk_that_fills_up_leaves_the_last_checkpoint_whole(path):
    retape.save("old", path)
    message = run_script(f"""
        import resource, retape
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            retape.save(retape.ones(100_000), {str(path)!r})
        except retape.FileError as error:
            print(error)
    """)
    assert "is as it was: File too large" in message
    assert (retape.load(path), list(path.parent.iterdir())) == ("old", [path])


def test_a_kill_during_a_save_leaves_the_last_checkpoint_whole(path):
    retape.save("old", path)
    # The system ends the process in the middle of a write, with no chance to clean up.
    source = f"""
        import resource, signal, retape
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        retape.save(retape.ones(100_000), {str(path)!r})
    """
    assert subprocess.run([sys.executable, "-c", textwrap.dedent(source)]).returncode < 0
    assert Path(f"{path}.partial").stat().st_size == 100_000
    assert retape.load(path) == "old"
    retape.save("new", path)
    assert (retape.load(path), list(path.parent.iterdir())) == ("new", [path])


def file_of(header, data=bytes(8)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(shape=(2,), offsets=(0, 8), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def structured(structure, version="1"):
    metadata = {"retape.version": version, "retape.structure": structure}
    return file_of({"__metadata__": metadata, "x": entry()})


DAMAGED = [
    (b"", "has 0 of the 8 bytes of its header's length"),
    (struct.pack("<Q", 2**63), "claims a header of 9223372036854775808 bytes"),
    (struct.pack("<Q", 10**8) + b"{}", "has 2 of the 100000000 bytes of its header"),
    (file_of(b"{'x'"), "header is not JSON"),
    (file_of(b'{"\xff": 1}'), "header is not JSON"),
    (file_of(b"[" * 1_000_000), "header nests too deep"),
    (file_of([]), "not a JSON object"),
    (file_of({"x": 3}), "'x' has no dtype"),
    (file_of({"x": entry(dtype="U64")}), "as U64"),
    (file_of({"x": entry(shape=[-2])}), "whole numbers from 0 up as its shape"),
    (file_of({"x": entry(shape=[2.0])}), "whole numbers from 0 up as its shape"),
    (file_of({"x": entry(shape=[1] * 9)}), "9 axes"),
    (file_of(b'{"x": {"shape": [' + b"1," * 100), "more than 64 values.*at most 8 axes"),
    (file_of({"x": entry(shape=[2**62, 2**62, 0], offsets=[0, 0])}, b""), "overflows 64 bits"),
    (file_of({"x": entry(shape=[3])}), r"takes 12 bytes as F32 \(3,\), but its offsets span 8"),
    (file_of({"x": entry(offsets=[8, 0])}), "impossible data_offsets"),
    (file_of({"x": entry(offsets=[0, 2**64 - 1])}), "from 0 up as its data_offsets"),
    (file_of({"x": entry(offsets=[4, 12])}, bytes(12)), "leave a gap"),
    (file_of({"x": entry(), "y": entry()}), "'y' overlap"),
    (file_of({"x": entry([2**40], [0, 2**42])}), "has 8 of the 4398046511104 bytes of its tensors"),
    (file_of({"x": entry()}, bytes(9)), "trailing bytes"),
    (structured("null", version="2"), 'version "2".*Upgrade'),
    (structured("[" * 100_000), "structure nests too deep"),
    (structured("[" * 65 + "]" * 65), "nests too deep"),
    (structured("null"), "no place for 'x'"),
    (structured('{"tensor": "y"}'), "'y' is missing"),
    (structured('{"dict": [["a", 1], ["a", 2]]}'), "'a' repeats"),
    (structured('{"dict": [[1.5, 1]]}'), "64-bit integer"),
    (structured('{"tuple": 3}'), "damaged structure"),
    (structured('{"call": "print"}'), "stands for nothing"),
]


@pytest.mark.parametrize(("contents", "cause"), DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_file_is_refused_with_the_cause(path, contents, cause):
    path.write_bytes(contents)
    with pytest.raises(retape.FileError, match=f"{path.name}.*{cause}"):
        retape.load(path)


def test_a_model_that_does_not_fit_lists_every_mismatch_and_stays_as_it_was(path):
    state = {name: 2 * tensor for name, tensor in perceptron(widths=(5, 7, 4)).state_dict().items()}
    state["head"] = state.pop("0.bias")
    retape.save(state, path)
    model = perceptron()
    with pytest.raises(RuntimeError, match="(?s)'0.bias'.*'2.weight'.*'2.bias'.*'head'"):
        model.load_state_dict(retape.load(path))
    assert all(map(retape.equal, model.parameters(), perceptron().parameters()))


@pytest.mark.parametrize("dtype", [*DTYPES, ">f8", ">i4", ">u2", "u4", "f2"])
def test_read_npy_gives_numpys_values(path, dtype):
    whole = np.arange(24).reshape(2, 3, 4).astype(dtype)
    arrays = [whole, np.asfortranarray(whole), whole[1, 2, 3:].reshape(()), whole[:0], whole[0, 0]]
    for number, array in enumerate(arrays):
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
        tensor = retape.data.read_npy(path)
        assert (tensor.shape, tensor.tolist()) == (array.shape, array.tolist())


def npy_of(array, write=np.save):
    stream = io.BytesIO()
    write(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (npy_of(np.ones(3))[:-1], "has 23 of the 24 bytes"),
        (npy_of(np.ones(3)) + b"!", "trailing"),
        (npy_of(np.ones(30)).replace(b"(30,)", b"(-3,)"), "impossible"),
        (npy_of(np.ones((1,) * 9)), "8 axes"),
        (npy_of(np.array([None])), r"dtype '\|O'"),
        (npy_of(np.ones(1, "f4,f4")), "records"),
        (npy_of(np.ones(1), np.savez), "archive"),
        (b"1.0,2.0,3.0\n", "not a .npy file"),
        (b"\x93NUMPY\2\0" + struct.pack("<I", 65536), "past the limit of 65535"),
    ],
    ids=range(9),
)
def test_read_npy_refuses_with_the_cause(path, contents, cause):
    path.write_bytes(contents)
    with pytest.raises(retape.FileError, match=cause):
        retape.data.read_npy(path)
