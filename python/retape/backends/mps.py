"""Apple's GPUs, for which retape has no kernels."""


def is_available() -> bool:
    return False
