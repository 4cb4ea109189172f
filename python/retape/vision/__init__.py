"""Image data sets, transforms and models, under torchvision's names. They need Pillow."""

try:
    import PIL as _PIL  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "retape.vision needs Pillow: pip install 'retape[vision]'", name=error.name
    ) from error

from retape import _missing
from retape.vision import datasets as datasets
from retape.vision import models as models
from retape.vision import transforms as transforms
from retape.vision import utils as utils

_missing.explain_missing_names()
