"""The one kind of error that users are meant to see."""


class Refusal(Exception):
    """One sentence with the cause and the next step. It holds no secret and no state value."""
