"""Calibrated microscopy measurements, sealed with their provenance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nuscope.model.version import VERSION as __version__

if TYPE_CHECKING:
    from nuscope import analyze as analyze
    from nuscope.io.loading import load as load
    from nuscope.io.loading import load_all as load_all
    from nuscope.io.saving import save as save
    from nuscope.model.dataset import Axis as Axis
    from nuscope.model.dataset import Dataset as Dataset
    from nuscope.model.errors import NuscopeError as NuscopeError
    from nuscope.model.metadata import Metadata as Metadata
    from nuscope.model.result import Result as Result
    from nuscope.model.result import Value as Value
    from nuscope.seal.verification import verify as verify

# Imported on first use, so that `nuscope verify` does not pay for the readers.
_HOMES = {
    "Axis": "model.dataset",
    "Dataset": "model.dataset",
    "Metadata": "model.metadata",
    "NuscopeError": "model.errors",
    "Result": "model.result",
    "Value": "model.result",
    "load": "io.loading",
    "load_all": "io.loading",
    "save": "io.saving",
    "verify": "seal.verification",
}
__all__ = ["__version__", "analyze"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "analyze":
        return import_module("nuscope.analyze")
    if name in _HOMES:
        return getattr(import_module(f"nuscope.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'nuscope' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
