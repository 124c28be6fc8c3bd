"""The errors that a user can meet. They live in the lowest layer so that every layer can raise them."""


class UserError(Exception):
    """Its text is the sentence that the user reads: the cause, then the remedy."""


class NotFoundError(UserError):
    """Also raised for what belongs to someone else, so that its existence stays private."""
