"""`load` of what others wrote, and `save` of more than tensors and plain values."""

import argparse
import collections
import io
import json
import os
import pickle
import random
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest

import retape
from retape import nn
from support import assert_same, normal, perceptron, run_script

FORMS = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "older"])
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float64"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.pt"


def write(torch, value, path, zipped=True, **options):
    torch.save(value, path, _use_new_zipfile_serialization=zipped, **options)
    return path


def extras(lib):
    return {
        "settings": argparse.Namespace(out=Path("a/b"), notes=types.SimpleNamespace(seen={1, 2})),
        "where": (lib.device("cuda", 1), lib.bfloat16, {lib.Size([2, 3])}),
        "arrays": [
            np.arange(6.0).reshape(2, 3).T,
            np.array(["a", "bc"]),
            np.arange(3, dtype=">i4"),
        ],
        "twister": np.random.RandomState(1).get_state(),
        "pcg": np.random.default_rng(1).bit_generator.state,
        "rest": [b"", b"\xff\0", 2**70, 1j, {(1, 2): 3}, {"retape.pickle": 4}],
    }


@FORMS
def test_pytorchs_tensors_load_in_every_dtype_and_layout(torch, path, zipped):
    x = torch.arange(24.0).view(2, 3, 4)
    saved = [x.to(getattr(torch, name)) for name in DTYPES]
    saved += [x.permute(2, 0, 1), x[1, ::2, 1:], x[0, 0].expand(5, 4), x[0, 0, 3], x[:0], x.new(0)]
    for ours, theirs in zip(retape.load(write(torch, saved, path, zipped)), saved, strict=True):
        assert (ours.tolist(), ours.shape) == (theirs.tolist(), theirs.shape)
        assert ours.dtype is getattr(retape, str(theirs.dtype).removeprefix("torch."))


def test_a_dtype_without_a_class_of_storage_loads(torch, path):
    loaded = retape.load(write(torch, torch.tensor([1, 65535, 7], dtype=torch.uint16)[1:], path))
    assert (loaded.dtype, loaded.tolist()) == (retape.uint16, [65535, 7])


@FORMS
def test_ties_parameters_and_attributes_are_kept(torch, path, zipped):
    weight, plain = torch.nn.Parameter(torch.ones(2, 3)), torch.zeros(2, requires_grad=True)
    weight.role = plain.role = "head"
    write(torch, [weight, weight, weight.detach()[1], plain], path, zipped)
    first, second, row, plain = retape.load(io.BytesIO(path.read_bytes()))
    row += 1
    assert first is second
    assert (type(first), first.requires_grad, first.role) == (nn.Parameter, True, "head")
    assert (first.tolist(), row.requires_grad) == ([[1, 1, 1], [2, 2, 2]], False)
    assert (type(plain), plain.requires_grad, plain.role) == (retape.Tensor, True, "head")


@FORMS
@pytest.mark.parametrize("protocol", [2, 5])
def test_the_usual_extras_of_a_checkpoint_load(torch, path, zipped, protocol):
    write(torch, extras(torch) | {"best": np.float32(0.5)}, path, zipped, pickle_protocol=protocol)
    loaded = retape.load(path)
    assert repr(loaded.pop("best")) == repr(np.float32(0.5))
    np.testing.assert_equal(loaded, extras(retape))


def test_a_run_that_pytorch_began_goes_on_without_pytorch(torch, path):
    model = perceptron(torch)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

    def step():
        optimizer.zero_grad()
        model(torch.ones(5)).square().sum().backward()
        optimizer.step()

    step()
    write(torch, {"model": model.state_dict(), "optimizer": optimizer.state_dict()}, path)
    step()
    printed = run_script(f"""
        import sys, retape
        from retape import nn
        model = nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 3))
        optimizer = retape.optim.Adam(model.parameters())
        saved = retape.load({str(path)!r}, map_location=lambda storage, location: storage)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        model(retape.ones(5)).square().sum().backward()
        optimizer.step()
        assert "torch" not in sys.modules
        print(model[0].weight.tolist())
    """)
    assert_same(retape.tensor(json.loads(printed)), model[0].weight)


class Call:
    """Its pickle calls a function, and gives the result a state."""

    def __init__(self, *parts):
        self.parts = parts

    def __reduce__(self):
        return self.parts


@pytest.mark.parametrize("form", ["zip", "older", "ours"])
def test_code_in_a_file_runs_only_if_the_file_is_trusted(torch, path, form):
    witness = path.with_name("witness")
    value = {"x": Call(os.mkdir, (str(witness),))}
    retape.save(value, path) if form == "ours" else write(torch, value, path, form == "zip")
    for options in ({}, {"weights_only": True}, {"weights_only": None}):
        with pytest.raises(pickle.UnpicklingError, match=r"run.pt.*\.mkdir.*weights_only=False"):
            retape.load(path, **options)
    assert not witness.exists()
    retape.load(path, weights_only=False)
    assert witness.exists()


def archive_of(pickled, **entries):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("run/data.pkl", pickled)
        for name, contents in entries.items():
            archive.writestr(f"run/{name}", contents)
    return stream.getvalue()


def float_tensor(count, shape, key="0"):
    """The pickle of a vector over a storage that claims so many elements."""
    storage = f"(Vstorage\nctorch\nFloatStorage\nV{key}\nVcpu\nI{count}\ntQ"
    return f"ctorch._utils\n_rebuild_tensor\n({storage}I0\n(I{shape}\nt(I1\nttR."


def npz():
    stream = io.BytesIO()
    np.savez(stream, x=np.ones(2))
    return stream.getvalue()


STORAGE = {"data/0": bytes(8)}
REFUSED = [
    (npz(), r"\.npz.*numpy.load"),
    (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    (pickle.dumps({"a": 1, "long enough": 2}, 2), "not one that torch.save wrote"),
    (archive_of("N.", **{"constants.pkl": ""}), "TorchScript"),
    (archive_of("N.", byteorder="big"), "big-endian"),
    (archive_of("N.")[:-30], "BadZipFile"),
    (archive_of(float_tensor(2**40, 2), **STORAGE), "more bytes than it has"),
    (archive_of(float_tensor(3, 3), **STORAGE), "8 of its 12 bytes"),
    (archive_of(float_tensor(2, 3), **STORAGE), "as_strided"),
    (archive_of(float_tensor(2, 2, key="1"), **STORAGE), "data/1"),
    (archive_of("ctorch\nQInt8Storage\n."), "torch.QInt8Storage"),
    (archive_of("ctorch\nfloat32\n(dVitemsize\nI9\nsb."), "state of a dtype"),
    (
        archive_of("cargparse\nNamespace\nN(dV__repr__\nNs\x86b.".encode("latin1")),
        "state of a type",
    ),
    (archive_of("cbuiltins\nbytearray\n(I1000000000000\ntR."), "TypeError"),
    (archive_of(pickle.BYTEARRAY8 + (2**50).to_bytes(8, "little")), "EOFError"),
    (archive_of("cnumpy\nndarray\n(I1\nVO\ntR."), "TypeError"),
    (archive_of(pickle.dumps(np.array([None]), 2)), "array of object"),
    (archive_of(pickle.dumps(Call(collections.OrderedDict, (1, 2, 3)), 2)), "TypeError"),
]


@pytest.mark.parametrize(("contents", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_any_other_file_is_refused_with_the_cause(path, contents, cause):
    path.write_bytes(contents)
    with pytest.raises(retape.FileError, match=f"run.pt.*{cause}"):
        retape.load(path)


def test_the_hand_made_archive_is_sound_but_for_its_fault():
    assert retape.load(io.BytesIO(archive_of(float_tensor(2, 2), **STORAGE))).tolist() == [0, 0]


@FORMS
def test_a_file_that_is_cut_short_or_scrambled_loads_or_gives_a_file_error(torch, path, zipped):
    whole = write(torch, perceptron(torch).state_dict(), path, zipped).read_bytes()
    draw = random.Random(0)
    for end in draw.sample(range(len(whole)), 100):
        with pytest.raises(retape.FileError):
            retape.load(io.BytesIO(whole[:end]))
    refused = 0
    for place in draw.sample(range(len(whole)), 200):
        try:
            retape.load(io.BytesIO(whole[:place] + draw.randbytes(1) + whole[place + 1 :]))
        except retape.FileError:
            refused += 1
    assert refused > 50


@FORMS
def test_a_whole_module_of_pytorch_is_refused_with_the_way_out(torch, path, zipped):
    with pytest.raises(retape.FileError, match="state_dict"):
        retape.load(write(torch, perceptron(torch), path, zipped), weights_only=False)


def test_shards_load_from_their_index(torch, tmp_path):
    index = tmp_path / "model.index.json"
    retape.save({"a": retape.ones(2), "c": retape.ones(1)}, tmp_path / "1.safetensors")
    write(torch, {"b": torch.arange(3)}, tmp_path / "2.bin")
    places = {"a": "1.safetensors", "b": "2.bin", "c": "1.safetensors"}
    index.write_text(json.dumps({"metadata": {}, "weight_map": places}, indent=2))
    assert_same(
        retape.load(index), {"a": retape.ones(2), "b": retape.arange(3), "c": retape.ones(1)}
    )

    for change, cause in [
        ({"d": "2.bin"}, "'d' in the shard '2.bin'"),
        ({"d": "3.bin"}, "3.bin.*No such file"),
        ({"d": "../2.bin"}, "outside its folder"),
        ({"d": index.name}, "JSON text"),
    ]:
        index.write_text(json.dumps({"weight_map": places | change}))
        with pytest.raises(retape.FileError, match=cause):
            retape.load(index)


def test_save_takes_the_usual_extras_and_other_readers_find_the_arrays(path):
    import safetensors.numpy

    retape.save(extras(retape) | {"epoch": 3}, path)
    loaded = retape.load(path)
    pickled = pickle.dumps(extras(retape), protocol=4)  # As in `save`. Python 3.14's default is 5.
    assert repr(loaded) == repr(pickle.loads(pickled) | {"epoch": 3})
    loaded["arrays"][0] += 1  # It is an array of the user's own.
    assert safetensors.numpy.load_file(path)["arrays.0.tensors.0"].tolist() == [
        [0, 3],
        [1, 4],
        [2, 5],
    ]


def test_a_whole_module_loads_only_if_trusted_and_keeps_its_ties_to_an_optimizer(path):
    model = nn.Sequential(perceptron(widths=(5, 5, 5)), nn.BatchNorm1d(5).eval())
    model[0][2].weight = model[0][0].weight
    model.scale = nn.Buffer(retape.ones(1), persistent=False)
    retape.save({"model": model, "sgd": retape.optim.SGD(model.parameters(), 0.1)}, path)
    with pytest.raises(retape.FileError, match="Sequential.*weights_only=False"):
        retape.load(path)

    loaded = retape.load(path, weights_only=False)
    twin, x = loaded["model"], normal(4, 5)
    assert_same([twin(x), twin.state_dict()], [model(x), model.state_dict()])
    assert twin[0][2].weight is twin[0][0].weight
    assert (twin.training, twin[1].training) == (True, False)
    twin(x).sum().backward()
    loaded["sgd"].step()
    assert twin(x).sum() < model(x).sum()


def test_map_location_reaches_the_tensors_inside_objects(torch, path):
    retape.save(argparse.Namespace(x=retape.ones(2)), path)
    assert retape.load(path, "meta").x.is_meta
    write(torch, argparse.Namespace(x=torch.ones(2)), path)
    assert retape.load(path, {"cpu": "meta"}).x.is_meta


def test_pytorchs_tensors_are_saved_as_tensors(torch, path):
    retape.save(dict(perceptron(torch).named_parameters()), path)
    assert_same(retape.load(path), perceptron().state_dict())
