"""`retape.vision` and `utils.tensorboard`. Downloads come from a server that the test starts."""

import functools
import gzip
import hashlib
import http.server
import io
import pickle
import struct
import tarfile
import threading
import types

import numpy as np
import pytest
from PIL import Image

import retape
from retape.vision import datasets, models, transforms, utils
from retape.vision.transforms import functional as F
from support import assert_same


def pixels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder that is served on this machine, and the paths that have been asked for."""
    folder, asked = tmp_path / "site", []
    folder.mkdir()
    monkeypatch.setenv("no_proxy", "*")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        yield types.SimpleNamespace(folder=folder, url=url, asked=asked)
        server.shutdown()


def publish(site, name, contents):
    (site.folder / name).write_bytes(contents)
    return hashlib.md5(contents).hexdigest()


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def digits(site):
    """MNIST, with a first mirror that has nothing."""

    def contents(name):
        count = 3 if "train" in name else 2
        array = pixels(count, 28, 28) if "images" in name else np.arange(count, dtype=np.uint8)
        return gzip.compress(idx(array))

    hashes = [(name, publish(site, name, contents(name))) for name, _ in datasets.MNIST.resources]
    members = {"mirrors": [site.url + "gone/", site.url], "resources": hashes}
    return type("MNIST", (datasets.MNIST,), members)


def test_mnist_is_fetched_once_and_only_when_asked(site, digits, tmp_path):
    with pytest.raises(FileNotFoundError, match="download=True"):
        digits(tmp_path)
    assert not site.asked
    data = digits(tmp_path, download=True, transform=transforms.ToTensor(), target_transform=str)
    assert_same(data[2], (retape.tensor(pixels(3, 28, 28)[2:]) / 255, "2"))
    site.asked.clear()
    test = digits(tmp_path, train=False, download=True)
    assert (len(data), len(test), test[0][0].mode, site.asked) == (3, 2, "L", [])


def test_a_download_with_another_hash_leaves_nothing_and_a_damaged_one_is_replaced(
    site, digits, tmp_path
):
    name, raw = digits.resources[0][0], tmp_path / "MNIST" / "raw"
    sound = (site.folder / name).read_bytes()
    publish(site, name, sound[:-1])
    with pytest.raises(retape.FileError, match=r"(?s)gone.*404.*its md5 is"):
        digits(tmp_path, download=True)
    assert list(raw.iterdir()) == []
    publish(site, name, sound)
    (raw / name).write_bytes(sound[:9])
    assert len(digits(tmp_path, download=True)) == 3


@pytest.mark.parametrize(
    ("kind", "label", "names", "training"),
    [
        (
            datasets.CIFAR10,
            "label",
            ["batches.meta", "test_batch"],
            [f"data_batch_{i}" for i in "12345"],
        ),
        (datasets.CIFAR100, "fine_label", ["meta", "test"], ["train"]),
    ],
)
def test_cifar_is_fetched_and_only_its_own_files_are_unpacked(
    site, tmp_path, kind, label, names, training
):
    batch = {"data": pixels(2, 3072), f"{label}s": [1, 0], f"{label}_names": ["ant", "bee"]}
    contents, stream = pickle.dumps(batch, 2), io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name in [*names, *training, "../../stray"]:
            entry = tarfile.TarInfo(f"{kind.base_folder}/{name}")
            entry.size = len(contents)
            tar.addfile(entry, io.BytesIO(contents))
    members = {"url": site.url + "c.tgz", "tgz_md5": publish(site, "c.tgz", stream.getvalue())}
    local = type("Local", (kind,), members)
    data = local(tmp_path / "root", download=True)
    assert (len(data), data[1][1], data.class_to_idx) == (
        2 * len(training),
        0,
        {"ant": 0, "bee": 1},
    )
    assert_same(F.pil_to_tensor(data[1][0]), pixels(2, 3, 32, 32)[1])
    assert len(local(tmp_path / "root", train=False, download=True)) == 2
    assert (site.asked, list(tmp_path.rglob("stray"))) == (["/c.tgz"], [])


def test_published_weights_are_checked_against_the_hash_in_their_name(
    torch, site, tmp_path, monkeypatch
):
    state = models.resnet18().state_dict()
    torch.save({name: torch.from_dlpack(value) for name, value in state.items()}, tmp_path / "w")
    digits = hashlib.sha256((tmp_path / "w").read_bytes()).hexdigest()[:8]
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))

    def fetched_as(name):
        (site.folder / name).symlink_to(tmp_path / "w")
        monkeypatch.setattr(models.ResNet18_Weights, "url", site.url + name)
        return models.resnet18(weights="DEFAULT")

    with pytest.raises(retape.FileError, match="its sha256 is"):
        fetched_as("resnet18-00000000.pth")
    model = fetched_as(f"resnet18-{digits}.pth")
    assert retape.equal(model.fc.weight, state["fc.weight"])
    assert sum(parameter.numel() for parameter in model.parameters()) == 11_689_512


@pytest.mark.parametrize(
    ("make", "last", "count"), [(models.vgg16, 28, 138_357_544), (models.vgg19, 34, 143_667_240)]
)
def test_vgg_has_the_published_layers(monkeypatch, make, last, count):
    monkeypatch.setattr(retape.nn, "Linear", functools.partial(retape.nn.Linear, device="meta"))
    model = make().to("meta")
    weights = [name for name in model.state_dict() if name.endswith("weight")]
    assert weights[-4:] == [f"features.{last}.weight", *(f"classifier.{i}.weight" for i in "036")]
    assert sum(parameter.numel() for parameter in model.parameters()) == count
    assert model(retape.empty(2, 3, 32, 64, device="meta")).shape == (2, 1000)


def test_an_image_folder_lists_its_classes_and_images_in_order(tmp_path):
    for name in ["b/1.PNG", "a/deep/0.png", "a/2.bmp"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels(4, 6)).save(tmp_path / name)
    (tmp_path / "a" / "notes.txt").touch()
    data = datasets.ImageFolder(tmp_path, transforms.ToTensor())
    order = [("a/2.bmp", 0), ("a/deep/0.png", 0), ("b/1.PNG", 1)]
    assert data.samples == [(str(tmp_path / name), label) for name, label in order]
    assert data[2][0].shape == (3, 4, 6)
    (tmp_path / "c").mkdir()
    with pytest.raises(FileNotFoundError, match="'c' has no image"):
        datasets.ImageFolder(tmp_path)


def test_fake_data_repeats_and_leaves_the_generator_alone():
    before = retape.get_rng_state()
    first, second = (list(datasets.FakeData(3, (3, 4, 5))) for _ in range(2))
    assert (first == second, first[0] == first[1], first[0][0].size) == (True, False, (5, 4))
    assert_same(retape.get_rng_state(), before)


ARRAY = pixels(7, 10, 3)


def padded(rows, columns, mode="constant", **options):
    return np.pad(ARRAY, (rows, columns, (0, 0)), mode, **options)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (transforms.CenterCrop(4), ARRAY[2:6, 3:7]),
        (transforms.CenterCrop((10, 5)), padded((1, 2), (0, 0))[:, 2:7]),
        (transforms.Pad((1, 2), 9), padded((2, 2), (1, 1), constant_values=9)),
        (transforms.Pad((1, 2, 3, 4), padding_mode="reflect"), padded((2, 4), (1, 3), "reflect")),
        (transforms.Pad((-1, 2), padding_mode="edge"), padded((2, 2), (0, 0), "edge")[:, 1:-1]),
        (transforms.RandomHorizontalFlip(1), ARRAY[:, ::-1]),
        (transforms.RandomVerticalFlip(1), ARRAY[::-1]),
        (transforms.RandomApply([transforms.CenterCrop(1)], 0), ARRAY),
        (transforms.RandomCrop((9, 12), padding=1), padded((1, 1), (1, 1))),
        (transforms.Resize(14, Image.NEAREST), ARRAY.repeat(2, 0).repeat(2, 1)),
    ],
)
def test_geometry_is_the_same_for_images_and_tensors(transform, expected):
    image = Image.fromarray(ARRAY)
    assert_same(transform(image), expected)
    assert_same(transform(F.pil_to_tensor(image)), expected.transpose(2, 0, 1))


@pytest.mark.parametrize(("size", "shape"), [(4, (4, 5)), ((9, 6), (9, 6)), (11, (11, 15))])
def test_a_tensor_is_resized_as_pytorch_smooths_it(torch, size, shape):
    x = F.to_tensor(ARRAY)
    theirs = torch.from_dlpack(x)[None]
    expected = torch.nn.functional.interpolate(theirs, shape, mode="bilinear", antialias=True)[0]
    assert_same(transforms.Resize(size)(x), expected)


@pytest.mark.parametrize("mode", ["BILINEAR", "BICUBIC"])
def test_shrinking_a_tensor_has_a_gradient(mode):
    x = F.to_tensor(ARRAY).double().requires_grad_()
    assert retape.gradcheck(transforms.Resize((3, 4), F.InterpolationMode[mode]), (x,))


def test_conversions_and_colours():
    image, x = Image.fromarray(ARRAY), F.to_tensor(ARRAY)
    prepare = transforms.Compose(
        [transforms.ToTensor(), transforms.Normalize((0, 1, 2), (1, 2, 4))]
    )
    expected = (ARRAY / 255 - [0, 1, 2]) / [1, 2, 4]
    assert_same(prepare(image), expected.transpose(2, 0, 1).astype("float32"))
    assert_same(transforms.ToPILImage()(x), ARRAY)
    grey = transforms.Grayscale(3)
    assert (F.to_tensor(grey(image)) - grey(x)).abs().max() < 1 / 255
    assert_same(transforms.RandomRotation((90, 90), expand=True)(image), np.rot90(ARRAY))
    assert_same(transforms.ColorJitter(brightness=(0.5, 0.5))(image), ARRAY // 2)
    assert F.adjust_hue(Image.new("RGB", (1, 1), "red"), -1 / 3).getpixel((0, 0))[2] == 255
    with pytest.raises(retape.ShapeError):
        prepare(image.convert("L"))
    with pytest.raises(TypeError, match="before ToTensor"):
        transforms.RandomRotation(10)(x)


def test_random_crops_reach_every_place_and_keep_to_their_ranges():
    places = retape.arange(12).view(1, 3, 4)
    assert {transforms.RandomCrop(2)(places)[0, 0, 0].item() for _ in range(80)} == {
        0,
        1,
        2,
        4,
        5,
        6,
    }
    image, choose = Image.new("L", (200, 100)), transforms.RandomResizedCrop.get_params
    for top, left, height, width in (choose(image, (0.1, 0.3), (1, 2)) for _ in range(50)):
        assert (top + height <= 100, left + width <= 200, height <= width) == (True, True, True)
        assert 0.095 < height * width / 20_000 < 0.31
    assert choose(image, (1, 1), (1, 1)) == (0, 50, 100, 100)
    assert transforms.RandomResizedCrop(8)(image).size == (8, 8)


def test_a_grid_is_laid_out_in_rows_and_saved(tmp_path):
    images = retape.arange(1.0, 7).view(3, 1, 1, 2).requires_grad_()
    grid = utils.make_grid(images, nrow=2, padding=1, pad_value=-1)
    assert grid.shape == (3, 5, 7)
    assert grid[2, 1::2].tolist() == [[-1, 1, 2, -1, 3, 4, -1], [-1, 5, 6, -1, -1, -1, -1]]
    utils.save_image(images, tmp_path / "grid.png", padding=0, normalize=True)
    with Image.open(tmp_path / "grid.png") as saved:
        assert np.asarray(saved)[0, :, 0].tolist() == [0, 51, 102, 153, 204, 255]


def test_a_summary_writer_takes_tensors(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    from retape.utils.tensorboard import SummaryWriter

    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("loss", retape.tensor(0.5, requires_grad=True), global_step=3)
        writer.add_histogram("weights", values=retape.arange(4.0).bfloat16())
        writer.add_image("picture", retape.rand(3, 4, 6))
    (file,) = tmp_path.iterdir()
    rest, values = file.read_bytes(), {}
    while rest:  # A record is its length, a checksum, the event and another checksum.
        end = 12 + int.from_bytes(rest[:8], "little")
        event, rest = Event.FromString(rest[12:end]), rest[end + 4 :]
        values |= {value.tag: (event.step, value) for value in event.summary.value}
    assert (values["loss"][0], values["loss"][1].simple_value) == (3, 0.5)
    assert (values["weights"][1].histo.sum, values["picture"][1].image.width) == (6, 6)
