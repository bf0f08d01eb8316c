"""The one exception that means "the user can fix this"."""


class InputError(Exception):
    """Bad input. Its message names the file, the place and the cause; the command line exits 2."""
