"""Finding operations: the module `analyze/<technique>/<name>.py` declares the operation <name>."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from nuscope.model.errors import InvalidArgument, suggest

if TYPE_CHECKING:
    from nuscope.analyze.operation import Operation


@cache
def _modules() -> dict[str, str]:
    return {
        path.stem: f"nuscope.analyze.{path.parent.name}.{path.stem}"
        for path in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))
        if path.parent.name != "kernels"
    }


def names() -> list[str]:
    return list(_modules())


def find(name: str) -> "Operation":
    spelled = name.strip().lower().replace("-", "_")
    if spelled not in _modules():
        raise InvalidArgument(f"There is no operation {name!r}.", suggest(spelled, names()))
    return getattr(import_module(_modules()[spelled]), spelled)


def operations() -> list["Operation"]:
    return [find(name) for name in names()]
