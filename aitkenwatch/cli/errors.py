"""The one kind of error that a user is shown: a message on standard error, and exit code 1."""


class CommandError(Exception):
    pass
