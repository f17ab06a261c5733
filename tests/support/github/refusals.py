"""The ways in which GitHub says no."""


class Refused(Exception):
    """An error reply that a correct client may meet."""

    def __init__(self, status, message, headers=None):
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


class Invalid(Refused):
    """An error reply that only a wrong client meets, so it also fails the test."""

    def __init__(self, message, status=422):
        super().__init__(status, message)


def found(thing):
    if thing is None:
        raise Refused(404, "Not Found")
    return thing
