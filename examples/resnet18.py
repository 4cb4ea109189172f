"""Loads the published weights of a ResNet-18, and fine-tunes them on Fashion-MNIST.

Get them with `hf download timm/resnet18.a1_in1k model.safetensors`.
"""

import argparse
from pathlib import Path

from fashion_mnist import DEFAULT_FOLDER, accuracy, load

import retape
import retape.nn.functional as F
from retape import Tensor, nn


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = convolution(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride != 1:
            self.downsample.append(convolution(inputs, outputs, 1, stride))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        hidden = F.relu(self.bn1(self.conv1(x)))
        return F.relu(self.bn2(self.conv2(hidden)) + self.downsample(x))


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(3, 64, 7, stride=2), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64, 1), Block(64, 64, 1))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128, 1))
        self.layer3 = nn.Sequential(Block(128, 256, 2), Block(256, 256, 1))
        self.layer4 = nn.Sequential(Block(256, 512, 2), Block(512, 512, 1))
        self.fc = nn.Linear(512, 1000)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(x))), 3, stride=2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))


def prepare(images: Tensor) -> Tensor:
    """Larger, in three channels, and scaled about as the network's first images were."""
    return ((F.interpolate(images, size=64, mode="bilinear") - 0.45) / 0.225).expand(-1, 3, -1, -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    options = parser.parse_args()

    retape.manual_seed(0)
    model = ResNet18()
    model.load_state_dict(retape.load(options.weights))
    model.fc = nn.Linear(512, 10)

    images, labels = (each[:2048] for each in load(options.folder, "train"))
    optimizer = retape.optim.AdamW(model.parameters(), lr=1e-3)
    retape.fit(model, optimizer, F.cross_entropy, (prepare(images), labels), epochs=2)

    images, labels = (each[:1000] for each in load(options.folder, "t10k"))
    print(f"test accuracy {accuracy(model.eval(), prepare(images), labels):.2%}")


if __name__ == "__main__":
    main()
