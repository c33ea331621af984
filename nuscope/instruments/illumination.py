"""An open shutter or an unblanked beam: its dose is counted, and it does not stay open."""

import math
from collections.abc import Callable
from threading import Lock, Timer
from time import monotonic

from nuscope.instruments.budgets import Budgets


class Illumination:
    """Meters the dose between acquisitions, and calls `shut` when the time or the dose is up."""

    def __init__(self, budgets: Budgets, shut: Callable[[], None]) -> None:
        self._budgets, self._shut = budgets, shut
        self._lock = Lock()
        self._timer: Timer | None = None
        self._rate = self._opened = self._metered = 0.0

    def update(self, rate: float | None) -> None:
        """Charge the time so far, and go on at this dose a second; None is closed."""
        with self._lock:
            moment = monotonic()
            if self._timer is None:
                self._opened = moment
            else:
                self._timer.cancel()
                self._budgets.spend(self._rate * (moment - self._metered))
            self._timer = None
            if rate is None:
                return
            self._rate, self._metered = rate, moment
            affordable = self._budgets.dose_left / rate if rate else math.inf
            left = min(affordable, self._opened + self._budgets.open_time_s - moment)
            self._timer = Timer(max(left, 0.0), self._shut)
            self._timer.daemon = True
            self._timer.start()
