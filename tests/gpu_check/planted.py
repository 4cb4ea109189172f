"""For a rehearsal on the mock: a kernel reads an illegal address, between two sound tests."""

import ctypes

import retape


def test_before_the_planted_address():
    assert retape.ones(4, device="cuda").sum().item() == 4


def test_the_planted_address():
    capsule = retape.ones(4, device="cuda").__dlpack__()
    open_capsule = ctypes.pythonapi.PyCapsule_GetPointer
    open_capsule.restype, open_capsule.argtypes = (
        ctypes.c_void_p,
        [ctypes.py_object, ctypes.c_char_p],
    )
    # The address of the data comes first in a DLTensor.
    ctypes.c_void_p.from_address(open_capsule(capsule, b"dltensor")).value = 256
    assert retape.from_dlpack(capsule).sum().item() == 4


def test_after_the_planted_address():
    assert retape.ones(5, device="cuda").sum().item() == 5
