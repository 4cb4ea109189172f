"""Readers of data sets."""

from retape._C.data import *
