"""The three transforms of Winograd's convolution, as differentiable ops."""

from retape._C.winograd import *
