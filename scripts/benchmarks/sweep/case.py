"""What a case declares: an input, one job on it through each interface, its peers and its check."""

from collections.abc import Callable
from dataclasses import dataclass, field

SIZES = {"small": 1, "large": 10}
"""The inputs, in multiples of the usual size."""
NEW = "<n>"
"""In a command or a tool's arguments, the number of the call; so each can write a new file."""


def scaled(usual, times, axes=2):
    """The even length of each of `axes` axes that together hold `times` the usual values."""
    return 2 * round(usual * times ** (1 / axes) / 2)


@dataclass(frozen=True)
class Specimen:
    """`write(path, seed, times)` makes the input, and returns its truth.

    One that does not `grow` has only the small size.
    """

    file: str
    write: Callable
    grows: bool = True


def specimen(file, grows=True):
    return lambda write: Specimen(file, write, grows)


@dataclass(frozen=True)
class Script:
    """`setup` imports and loads; `statement` is the job."""

    setup: str
    statement: str


@dataclass(frozen=True)
class Call:
    """A call of an MCP tool, on a server with this simulated instrument or with none."""

    tool: str
    arguments: dict = field(default_factory=dict)
    instrument: str | None = None


@dataclass(frozen=True)
class Peer:
    """The same job in other software. Without a `requirement` it is one of our own libraries."""

    name: str
    requirement: str | None = None
    python: Script | None = None
    cli: tuple[str, ...] | None = None


def nuscope_05(python=None, cli=None):
    """NUScope 0.5 has no MCP server, and no command that analyses."""
    return Peer("NUScope 0.5", "nuscope==0.5.0", python, cli)


@dataclass(frozen=True)
class Check:
    """`error(result, truth)` of the command's first result must be at most `within`."""

    what: str
    error: Callable
    within: float


@dataclass(frozen=True)
class Case:
    """The job needs work in proportion to the input's size to this `power`."""

    name: str
    specimen: Specimen | None = None
    python: Script | None = None
    cli: tuple[str, ...] | None = None
    mcp: Call | None = None
    peers: tuple[Peer, ...] = ()
    check: Check | None = None
    power: float = 1.0
