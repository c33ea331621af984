"""Atomic levels, X-ray lines and absorption, from xraydb's tables (CC0). Energies are in eV.

Its database is read directly, a table at a time: importing xraydb takes longer than a whole
analysis, and then each of its calls is a query.
"""

import json
import lzma
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

AVOGADRO = 6.02214076e23
_LAST_ELEMENT = 94


class Level(NamedTuple):
    energy: float
    fluorescence_yield: float
    jump_ratio: float


class Transition(NamedTuple):
    """A line by its Siegbahn name; `share` is of the photons from its level."""

    name: str
    level: str
    energy: float
    share: float


@dataclass(frozen=True)
class Element:
    symbol: str
    z: int
    mass: float
    levels: dict[str, Level]
    transitions: list[Transition]
    coster_kronig: dict[tuple[str, str], float]


def _query(sql: str, *values: str) -> list[Any]:
    package = find_spec("xraydb")
    assert package and package.origin
    address = Path(package.origin).with_name("xraydb.sqlite").as_uri()
    with closing(sqlite3.connect(f"{address}?immutable=1", uri=True)) as database:
        return database.execute(sql, values).fetchall()


def _by_element(table: str, columns: str) -> dict[str, list[Any]]:
    rows = defaultdict(list)
    for symbol, *cells in _query(f"select element, {columns} from {table}"):
        rows[symbol].append(cells)
    return rows


@cache
def elements() -> dict[str, Element]:
    """Hydrogen to plutonium, by symbol."""
    levels = _by_element(
        "xray_levels", "iupac_symbol, absorption_edge, fluorescence_yield, jump_ratio"
    )
    lines = _by_element(
        "xray_transitions", "siegbahn_symbol, initial_level, emission_energy, intensity"
    )
    moves = _by_element("Coster_Kronig", "initial_level, final_level, total_transition_probability")
    return {
        symbol: Element(
            symbol,
            z,
            mass,
            {name: Level(*rest) for name, *rest in levels[symbol]},
            [Transition(*row) for row in lines[symbol]],
            {(start, end): chance for start, end, chance in moves[symbol]},
        )
        for symbol, z, mass in _query("select element, atomic_number, molar_mass from elements")
        if z <= _LAST_ELEMENT
    }


@cache
def _curve(table: str, columns: str, symbol: str) -> list[np.ndarray]:
    (row,) = _query(f"select {columns} from {table} where element = ?", symbol)
    return [np.array(json.loads(lzma.decompress(packed))) for packed in row]


def absorption(symbol: str, energy: np.ndarray | float) -> np.ndarray:
    """Mass photoabsorption in cm²/g, from 100 eV up (Elam, Ravel and Sieber 2002)."""
    knots, values, bends = _curve(
        "photoabsorption", "log_energy, log_photoabsorption, log_photoabsorption_spline", symbol
    )
    at = np.clip(np.log(energy), knots[0], knots[-1] - 1e-9)
    high = np.searchsorted(knots, at, side="right")
    width = knots[high] - knots[high - 1]
    after = (at - knots[high - 1]) / width
    before = 1 - after
    bend = (before**3 - before) * bends[high - 1] + (after**3 - after) * bends[high]
    return np.exp(before * values[high - 1] + after * values[high] + bend * width**2 / 6)


def soft_absorption(symbol: str, energy: np.ndarray | float) -> np.ndarray:
    """Mass photoabsorption in cm²/g, computed down to a few eV (Chantler 2000)."""
    knots, values = _curve("Chantler", "energy, mu_photo", symbol)
    return np.exp(np.interp(np.log(energy), np.log(knots), np.log(np.maximum(values, 1e-30))))
