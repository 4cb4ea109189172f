"""The functions behind layers, and losses."""

from retape._C.functional import *
