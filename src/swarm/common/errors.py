"""The exception for bad input, which the user can fix."""


class InputError(Exception):
    """Bad input. Its message names the file, the place and the cause; the command line exits 2."""
