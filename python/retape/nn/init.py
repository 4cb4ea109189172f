"""Filling parameters. Each function writes in place, off the tape, and returns its tensor."""

from retape._C.init import *
