"""ResNet-18 and VGG, with torchvision's `state_dict` keys and published weights."""

from __future__ import annotations

import enum
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import retape
from retape import Tensor, nn
from retape.vision import transforms
from retape.vision._download import fetch

__all__ = [
    "VGG",
    "BasicBlock",
    "ResNet",
    "ResNet18_Weights",
    "VGG16_Weights",
    "VGG19_Weights",
    "resnet18",
    "vgg16",
    "vgg19",
]

_Model = TypeVar("_Model", bound=nn.Module)


def _with_zero_bias(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def _convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, bias: bool = False
) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=bias)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return _with_zero_bias(layer)


class BasicBlock(nn.Module):
    """Two convolutions of 3 x 3, added to the input or to its projection."""

    expansion = 1

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(inplanes, planes, 3, stride), nn.BatchNorm2d(planes)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _convolution(planes, planes, 3), nn.BatchNorm2d(planes)
        self.downsample = downsample

    def forward(self, x: Tensor) -> Any:
        """Maps (N, C, H, W) through the two convolutions, and adds the shortcut."""
        branch = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(branch + (x if self.downsample is None else self.downsample(x)))


def _stage(block: type[BasicBlock], inputs: int, outputs: int, count: int) -> nn.Module:
    """A stage that adds channels also halves the image's height and width."""
    if inputs == outputs:
        first = block(inputs, outputs)
    else:
        projection = nn.Sequential(_convolution(inputs, outputs, 1, 2), nn.BatchNorm2d(outputs))
        first = block(inputs, outputs, 2, projection)
    return nn.Sequential(first, *(block(outputs, outputs) for _ in range(count - 1)))


class ResNet(nn.Module):
    """A residual network for colour images, with so many blocks in each of its four stages."""

    def __init__(
        self, block: type[BasicBlock], layers: Sequence[int], num_classes: int = 1000
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(3, 64, 7, stride=2), nn.BatchNorm2d(64)
        self.relu, self.maxpool = nn.ReLU(), nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = _stage(block, 64, 64, layers[0])
        self.layer2 = _stage(block, 64, 128, layers[1])
        self.layer3 = _stage(block, 128, 256, layers[2])
        self.layer4 = _stage(block, 256, 512, layers[3])
        self.avgpool, self.fc = nn.AdaptiveAvgPool2d(1), nn.Linear(512, num_classes)

    def forward(self, x: Tensor) -> Any:
        """Maps images (N, 3, H, W) to logits (N, num_classes)."""
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))


class VGG(nn.Module):
    """Three dense layers on `features`, which has 512 channels."""

    def __init__(
        self, features: nn.Module, num_classes: int = 1000, *, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.features, self.avgpool = features, nn.AdaptiveAvgPool2d(7)
        self.classifier = nn.Sequential(
            *(_dense(512 * 7 * 7, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout)),
            *(_dense(4096, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout)),
            _dense(4096, num_classes),
        )

    def forward(self, x: Tensor) -> Any:
        """Maps images (N, 3, H, W) to logits (N, num_classes)."""
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


def _dense(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.01)
    return _with_zero_bias(layer)


def _plain_stages(counts: Sequence[int]) -> nn.Module:
    """The ReLUs overwrite, as torchvision's do: programs that keep a layer's output see that."""
    layers, inputs = nn.Sequential(), 3
    for outputs, count in zip((64, 128, 256, 512, 512), counts, strict=True):
        for _ in range(count):
            layers.extend([_convolution(inputs, outputs, 3, bias=True), nn.ReLU(inplace=True)])
            inputs = outputs
        layers.append(nn.MaxPool2d(2))
    return layers


class _Weights(enum.Enum):
    """Weights that were trained on ImageNet. They are kept where PyTorch keeps them."""

    @property
    def url(self) -> str:
        """The address from which the weights are fetched."""
        return f"https://download.pytorch.org/models/{self.value}"

    def transforms(self) -> transforms.Compose:
        """What prepares a Pillow image for these weights."""
        scaling = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        return transforms.Compose(
            [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor(), scaling]
        )

    def get_state_dict(self) -> Any:
        """The weights as a `state_dict`. The first call fetches the file, and checks its hash."""
        cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "torch")
        home = Path(os.environ.get("TORCH_HOME", cache)).expanduser()
        path = home / "hub" / "checkpoints" / self.url.rpartition("/")[2]
        fetch([self.url], path, f"sha256:{path.stem.rpartition('-')[2]}")
        return retape.load(path)


class ResNet18_Weights(_Weights):
    """The published weights of `resnet18`."""

    IMAGENET1K_V1 = DEFAULT = "resnet18-f37072fd.pth"


class VGG16_Weights(_Weights):
    """The published weights of `vgg16`."""

    IMAGENET1K_V1 = DEFAULT = "vgg16-397923af.pth"


class VGG19_Weights(_Weights):
    """The published weights of `vgg19`."""

    IMAGENET1K_V1 = DEFAULT = "vgg19-dcbb9e9d.pth"


def _loaded(
    model: _Model, published: type[_Weights], weights: _Weights | str | None, pretrained: bool
) -> _Model:
    if isinstance(weights, str):
        weights = published[weights.rpartition(".")[2]]
    if weights or pretrained:
        model.load_state_dict((weights or published["DEFAULT"]).get_state_dict())
    return model


def resnet18(
    *,
    weights: ResNet18_Weights | str | None = None,
    pretrained: bool = False,
    progress: bool = True,
    num_classes: int = 1000,
) -> ResNet:
    """ResNet-18, with random weights unless `weights` or `pretrained` asks for trained ones."""
    model = ResNet(BasicBlock, (2, 2, 2, 2), num_classes)
    return _loaded(model, ResNet18_Weights, weights, pretrained)


def vgg16(
    *,
    weights: VGG16_Weights | str | None = None,
    pretrained: bool = False,
    progress: bool = True,
    num_classes: int = 1000,
    dropout: float = 0.5,
) -> VGG:
    """VGG with 13 convolutions. Its weights are chosen as those of `resnet18` are."""
    model = VGG(_plain_stages((2, 2, 3, 3, 3)), num_classes, dropout=dropout)
    return _loaded(model, VGG16_Weights, weights, pretrained)


def vgg19(
    *,
    weights: VGG19_Weights | str | None = None,
    pretrained: bool = False,
    progress: bool = True,
    num_classes: int = 1000,
    dropout: float = 0.5,
) -> VGG:
    """VGG with 16 convolutions. Its weights are chosen as those of `resnet18` are."""
    model = VGG(_plain_stages((2, 2, 4, 4, 4)), num_classes, dropout=dropout)
    return _loaded(model, VGG19_Weights, weights, pretrained)
