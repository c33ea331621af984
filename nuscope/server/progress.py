"""Passing a tool's progress from its thread to the client."""

import asyncio
import math
import time

from fastmcp import Context

_INTERVAL_S = 0.1


class ProgressRelay:
    """A `Caller.on_progress` that notifies the client, at most ten times a second.

    MCP wants a number that only grows, while each stage of our work counts from zero. So the
    number sent is the stages that are finished plus the fraction of the present one.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._loop = asyncio.get_running_loop()
        self._stages = 0
        self._fraction = 0.0
        self._sent = 0.0
        self._sent_at = -math.inf

    def __call__(self, done: float, total: float, message: str) -> None:
        fraction = min(float(done / total), 1.0) if total else 0.0
        self._stages += fraction < self._fraction
        self._fraction = fraction
        reached, now = self._stages + fraction, time.monotonic()
        if reached <= self._sent or now - self._sent_at < _INTERVAL_S or self._loop.is_closed():
            return
        self._sent, self._sent_at = reached, now
        report = self._context.report_progress(reached, self._stages + 1, message or None)
        asyncio.run_coroutine_threadsafe(report, self._loop)
