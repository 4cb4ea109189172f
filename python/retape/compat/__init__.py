"""Running code that was written for PyTorch. What exists only for its sake is in this folder."""

import os
import sys

from retape import errors

__all__ = ["install"]


def install() -> None:
    """From now on, `import torch` and `import torchvision` give retape.

    That holds in the processes that `multiprocessing` starts too. Tensors gain PyTorch's older
    methods. Call it before anything has imported PyTorch itself.
    """
    from retape.compat import _tensors
    from retape.compat._finder import Finder

    if any(isinstance(finder, Finder) for finder in sys.meta_path):
        return
    if "torch" in sys.modules:
        raise errors.Error("compat.install: PyTorch has been imported already. Call this first.")
    sys.meta_path.insert(0, Finder())
    # A spawned process inherits the path but not the finder, which these files then install.
    # The first place stays the script's folder.
    sys.path.insert(1, os.path.join(os.path.dirname(__file__), "_path"))
    _tensors.extend_classes()
