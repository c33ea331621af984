"""The dose that each specimen has had, kept where no restart of a server clears it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock

from nuscope.model.errors import Refused, WriteFailed

FILE_NAME = "spent.sqlite"
_BUSY_S = 2
_SCHEMA = "CREATE TABLE IF NOT EXISTS spent(specimen TEXT PRIMARY KEY, dose REAL)"
_READ = "SELECT total(dose) FROM spent WHERE specimen = ?"
_ADD = """INSERT INTO spent VALUES (?, ?)
    ON CONFLICT(specimen) DO UPDATE SET dose = dose + excluded.dose"""


class Ledger:
    """One specimen's dose, shared by every server with the same file, or else in memory."""

    def __init__(self, file: Path | None, specimen: str) -> None:
        self.file, self._specimen = file, specimen
        self._lock = Lock()
        self._stored = self._unstored = 0.0
        self._failure: str | None = None
        self.add(0.0)

    @property
    def dose(self) -> float:
        """As of the last `add`."""
        with self._lock:
            return self._stored + self._unstored

    def add(self, dose: float) -> None:
        """Count this, and learn what others have counted. It never raises, as a stop comes here."""
        with self._lock:
            self._unstored += dose
            if self.file is None:
                return
            try:
                with _transaction(self.file) as db:
                    if self._unstored:
                        db.execute(_ADD, (self._specimen, self._unstored))
                    (stored,) = db.execute(_READ, (self._specimen,)).fetchone()
                self._stored, self._unstored, self._failure = stored, 0.0, None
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
    with closing(sqlite3.connect(file, timeout=_BUSY_S)) as db, db:
        db.execute(_SCHEMA)
        yield db
