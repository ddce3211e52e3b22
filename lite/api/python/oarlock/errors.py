"""One exception for each of the library's error codes. A session still works after any of them."""


class Error(Exception):
    """The base of Oarlock's exceptions."""


class InvalidError(Error, ValueError):
    """The model, an input or an argument breaks a rule."""


class UnsupportedError(Error, NotImplementedError):
    """The model is valid, but this build cannot run it."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class LimitError(Error):
    """One of the session's `Limits`, or the machine's memory, was passed."""


class CancelledError(Error):
    """The run was cancelled or passed its timeout."""
