"""Wrong versions of a tool's answer, with which to show that a check can fail."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

Change = Callable[[float, int], float]
# Each takes a number and its place among its neighbours. Scaling alone would keep ratios and
# ranks, and shifting alone would keep differences.
_CHANGES: tuple[Change, ...] = (
    lambda number, place: number * (2 + place % 3) + 1 + place % 2,
    lambda number, place: -number - 1000 * (1 + place % 5),
    lambda number, place: (abs(number) + 1) * 10**6,
    lambda number, place: number * 0,
)
_LONGEST_OPENED = 40


def wrong_answers(answer: Any) -> Iterator[Any]:
    """The answer with all its numbers changed, then with one part changed, and so on inwards."""
    yield from _replacements(answer)
    if isinstance(answer, dict):
        for key, part in answer.items():
            yield from (answer | {key: wrong} for wrong in wrong_answers(part))
    elif isinstance(answer, list):
        for at, part in enumerate(answer[:_LONGEST_OPENED]):
            yield from ([*answer[:at], wrong, *answer[at + 1 :]] for wrong in wrong_answers(part))


def _replacements(part: Any) -> Iterator[Any]:
    if isinstance(part, bool):
        yield not part
    elif isinstance(part, str):
        yield from ("wrong", "")
    elif part is None:
        yield from (1, "wrong")
    else:
        yield from (_changed(part, change, count()) for change in _CHANGES)
    if isinstance(part, list):
        yield from (part[::-1], part[1:], part[:1] * len(part), part * 2 or ["wrong"], [])
    elif isinstance(part, dict):
        yield from ({}, part | {"wrong": 1})
    elif part is not None:
        yield None


def _changed(part: Any, change: Change, places: Iterator[int]) -> Any:
    if isinstance(part, dict):
        return {key: _changed(each, change, places) for key, each in part.items()}
    if isinstance(part, list):
        return [_changed(each, change, places) for each in part]
    return change(part, next(places)) if type(part) in (int, float) else part
