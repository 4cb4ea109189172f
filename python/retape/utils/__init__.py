"""Tools around training."""

from retape.utils import checkpoint as checkpoint
