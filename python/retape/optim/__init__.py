"""Optimizers, with PyTorch's formulas and defaults. Each updates all parameters in one kernel."""

from retape.optim._algorithms import *
from retape.optim._optimizer import *
