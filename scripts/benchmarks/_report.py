"""The rows of any benchmarks: ranked, and kept in a file."""

import csv
import json
from dataclasses import asdict, fields, replace
from operator import attrgetter

from scripts.benchmarks.harness import GROWTH_OF_MEMORY, GROWTH_OF_TIME, Row

GOAL = 2.0
_GROWTHS_SHOWN = 15
_DITTO = "the same"


def ranking(rows):
    """Lines that list the faults, then the gaps to the peers and the growth, worst first."""
    rows = list(_named_in_full(rows))
    compared = sorted((row for row in rows if row.speedup), key=attrgetter("speedup"))
    short = [row for row in compared if row.speedup < GOAL]
    sections = {
        "Faults": [row for row in rows if row.fault],
        f"Under {GOAL:g}× the peer: {len(short)} of {len(compared)}": short,
        "The closest of the rest": compared[len(short) :][:5],
        "Steepest growth of time (1 is in step with the job)": _steepest(rows, GROWTH_OF_TIME),
        "Steepest growth of memory": _steepest(rows, GROWTH_OF_MEMORY),
    }
    for title, ranked in sections.items():
        if ranked:
            yield f"## {title}"
            yield from map(str, ranked)


def _named_in_full(rows):
    """Out of its order, a row named "the same, ..." would say nothing."""
    subject = ""
    for row in rows:
        if row.name.startswith(_DITTO):
            yield replace(row, name=subject + row.name.removeprefix(_DITTO))
        else:
            subject = row.name
            yield row


def _steepest(rows, unit):
    growths = [row for row in rows if row.unit == unit]
    return sorted(growths, key=attrgetter("ours"), reverse=True)[:_GROWTHS_SHOWN]


def write_rows(rows, path):
    records = [asdict(row) for row in rows]
    with open(path, "w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, [field.name for field in fields(Row)])
            table.writeheader()
            table.writerows(records)
        else:
            json.dump(records, file, indent=1, ensure_ascii=False, default=float)


def read_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file)) if path.suffix == ".csv" else json.load(file)
    return [Row(**row | {key: _number(row[key]) for key in ("ours", "peer")}) for row in records]


def _number(cell):
    return None if cell in (None, "") else float(cell)
