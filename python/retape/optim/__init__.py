"""Optimizers and learning-rate schedulers, with PyTorch's formulas and defaults.

The optimizers' `foreach`, `fused` and `capturable` are hints that change nothing here.
"""

from retape.optim import lr_scheduler as lr_scheduler
from retape.optim._algorithms import *
from retape.optim.optimizer import *
