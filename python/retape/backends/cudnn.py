"""Hints that change nothing: retape uses no cuDNN, and never chooses a kernel by timing it."""

benchmark = False
deterministic = False
