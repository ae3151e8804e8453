"""What the command line does, from Python: one module for each command.

Nothing here prints or exits. A failed check is a Report that is not `ok`; anything else that goes wrong is an
EnvgenError. To hear progress, call inside `with listening(listener)`.
"""
