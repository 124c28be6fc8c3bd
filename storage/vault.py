"""Encrypts the secrets that the database holds, with a key kept outside it."""

from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from storage.errors import UserError
from storage.files import write_atomically


class Vault:
    def __init__(self, key_file: Path) -> None:
        if not key_file.exists():
            write_atomically(key_file, Fernet.generate_key())
        self._fernet = Fernet(key_file.read_bytes())

    def seal(self, secret: str | None) -> str | None:
        return self._fernet.encrypt(secret.encode()).decode() if secret else None

    def open(self, sealed: str | None) -> str | None:
        try:
            return self._fernet.decrypt(sealed).decode() if sealed else None
        except InvalidToken as error:
            raise UserError("A stored key or password does not match secret.key; enter it again.") from error
