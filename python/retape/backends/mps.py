"""Apple's GPUs, for which retape has no kernels."""


def is_available() -> bool:
    """Always False, since retape has no kernels for Apple's GPUs."""
    return False
