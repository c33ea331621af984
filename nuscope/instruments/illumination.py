"""An open shutter or an unblanked beam: its dose is counted, and it does not stay open."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock, Timer
from time import monotonic, time

from nuscope.instruments.budgets import Budgets


class Illumination:
    """Meters the dose between acquisitions, and calls `shut` when the time or the dose is up.

    The file `mark` exists meanwhile, so that a server that is killed leaves word for the next.
    """

    def __init__(self, budgets: Budgets, shut: Callable[[], None], mark: Path | None) -> None:
        self._budgets, self._shut, self._mark = budgets, shut, mark
        self._lock = Lock()
        self._timer: Timer | None = None
        self._rate = self._opened = self._metered = 0.0

    def unmetered_s(self) -> float | None:
        """For how long an earlier server has left the specimen exposed, if one has."""
        if self._mark is not None:
            with suppress(OSError):
                return max(time() - self._mark.stat().st_mtime, 0.0)
        return None

    def mark(self, exposed: bool) -> None:
        if self._mark is not None:
            with suppress(OSError):
                if exposed:
                    self._mark.touch()
                else:
                    self._mark.unlink()

    def update(self, rate: float | None) -> None:
        """Charge the time so far, and go on at this dose a second; None is closed."""
        with self._lock:
            moment = monotonic()
            if self._timer is None:
                self._opened = moment
            else:
                self._timer.cancel()
                self._budgets.spend(self._rate * (moment - self._metered))
            if self._timer is not None or rate is not None:
                self.mark(rate is not None)
            self._timer = None
            if rate is None:
                return
            self._rate, self._metered = rate, moment
            affordable = self._budgets.dose_left / rate if rate else math.inf
            left = min(affordable, self._opened + self._budgets.open_time_s - moment)
            self._timer = Timer(max(left, 0.0), self._shut)
            self._timer.daemon = True
            self._timer.start()
