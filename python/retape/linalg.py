"""Linear algebra on batches of matrices. A matrix that has no answer raises `LinAlgError`."""

from retape import errors as _errors
from retape._C.linalg import *

LinAlgError = _errors.ValueError
