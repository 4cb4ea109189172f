"""Optimizers and learning-rate schedulers, with PyTorch's formulas and defaults."""

from retape.optim import lr_scheduler as lr_scheduler
from retape.optim._algorithms import *
from retape.optim.optimizer import *
