"""Tools around training."""

from retape.utils import checkpoint as checkpoint
from retape.utils import data as data
