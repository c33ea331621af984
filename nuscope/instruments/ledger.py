"""The dose and disk that each specimen has had, kept where no restart of a server clears them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from nuscope.model.errors import Refused, WriteFailed

FILE_NAME = "spent.sqlite"
_BUSY_S = 2
_SCHEMA = "CREATE TABLE IF NOT EXISTS spent(specimen TEXT PRIMARY KEY, dose REAL, nbytes INTEGER)"
_READ = "SELECT dose, nbytes FROM spent WHERE specimen = ?"
_ADD = """INSERT INTO spent VALUES (?, ?, ?) ON CONFLICT(specimen)
    DO UPDATE SET dose = dose + excluded.dose, nbytes = nbytes + excluded.nbytes"""


class Spent(NamedTuple):
    dose: float = 0.0
    nbytes: int = 0

    def plus(self, other: "Spent") -> "Spent":
        return Spent(self.dose + other.dose, self.nbytes + other.nbytes)


class Ledger:
    """One specimen's totals, shared by every server with the same file, or else in memory."""

    def __init__(self, file: Path | None, specimen: str) -> None:
        self.file, self._specimen = file, specimen
        self._lock = Lock()
        self._stored = self._unstored = Spent()
        self._failure: str | None = None
        self.add(Spent())

    @property
    def spent(self) -> Spent:
        """As of the last `add`."""
        with self._lock:
            return self._stored.plus(self._unstored)

    def add(self, more: Spent) -> None:
        """Count this, and learn what others have counted. It never raises, as a stop comes here."""
        with self._lock:
            self._unstored = self._unstored.plus(more)
            if self.file is None:
                return
            try:
                with _transaction(self.file) as db:
                    if any(self._unstored):
                        db.execute(_ADD, (self._specimen, *self._unstored))
                    row = db.execute(_READ, (self._specimen,)).fetchone()
                self._stored, self._unstored, self._failure = Spent(*row or ()), Spent(), None
            except (OSError, sqlite3.Error) as error:
                self._failure = str(error)

    def check_kept(self) -> None:
        """What cannot be counted is not done."""
        if self._failure is not None:
            raise Refused(
                f"What the specimen has had cannot be counted in {self.file}: {self._failure}.",
                "Have the operator free space or, if the file is damaged, remove it.",
            )


def clear(file: Path) -> None:
    """Start every count in a file from zero. Only a person's word may lead here."""
    try:
        with _transaction(file) as db:
            db.execute("DELETE FROM spent")
    except (OSError, sqlite3.Error) as error:
        raise WriteFailed(f"{file} cannot be written: {error}.", "Remove that file.") from None


@contextmanager
def _transaction(file: Path) -> Iterator[sqlite3.Connection]:
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file, _BUSY_S)) as db, db:
        db.execute(_SCHEMA)
        yield db
