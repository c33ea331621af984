"""Every operation, as `nuscope.analyze.<name>(data, **params)`."""

from typing import TYPE_CHECKING

from nuscope.analyze import catalog

if TYPE_CHECKING:
    from nuscope.analyze.operation import Operation


def __getattr__(name: str) -> "Operation":
    if name in catalog.names():
        return catalog.find(name)
    raise AttributeError(f"module 'nuscope.analyze' has no operation {name!r}")


def __dir__() -> list[str]:
    return catalog.names()
