"""Short programs that call the Python API wrongly, and a process that survives running them.

Programs are source text, so that one which ends its process can still be shown, and run by hand
after `from misuse.scope import *`.
"""
