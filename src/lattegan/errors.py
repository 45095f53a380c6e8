"""The errors that a user can cause and mend. The command line prints each as one line."""


class LatteganError(Exception):
    """Bad input, a bad setting, or a file that is not what it should be."""


class InstructionError(LatteganError):
    """An instruction that cannot be followed. The drawing is unchanged."""
