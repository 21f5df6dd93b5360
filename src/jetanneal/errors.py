"""The exceptions that invalid input raises. All derive from `ValueError`."""


class FileFormatError(ValueError):
    """A file is truncated, corrupt, or not in the format that its reader expects."""


class SchemaError(ValueError):
    """The input does not determine the meaning of its columns. The message names the option."""


class AmbiguousCollectionError(SchemaError):
    """A file has several particle collections, and `collection` selects none of them."""


class EventError(ValueError):
    """One event is invalid.

    Args:
        event_index: The index of the event in the input, with one entry for each list axis.
        cause: The description of the error.
    """

    def __init__(self, event_index: tuple[int, ...], cause: str) -> None:
        super().__init__(event_index, cause)
        self.event_index = event_index
        self.cause = cause

    def __str__(self) -> str:
        index = self.event_index[0] if len(self.event_index) == 1 else list(self.event_index)
        return f"event {index}: {self.cause}"


class ConvergenceError(EventError):
    """The annealing solver did not certify the minimum of one event."""
