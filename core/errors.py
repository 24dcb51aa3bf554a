"""One family of errors, with messages that say what to do next."""


class FewsightError(Exception):
    """Something the user can put right."""


class InputError(FewsightError, ValueError):
    """The examples, labels or settings can't be used as given."""


class UnreadableError(FewsightError):
    """A file holds no image that can be shown faithfully."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class LimitError(FewsightError):
    """The input is larger than a documented limit."""


class ModelError(FewsightError):
    """Weights, a checkpoint or word vectors can't be loaded."""


class StorageError(FewsightError):
    """A project can't be read or written."""


def raising[Result](result: Result | UnreadableError) -> Result:
    if isinstance(result, UnreadableError):
        raise result
    return result
