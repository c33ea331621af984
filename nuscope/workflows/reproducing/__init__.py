"""Running a sealed file's recorded steps again from its raw inputs, and comparing the numbers."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nuscope.io.loading import open_file
from nuscope.model.caller import PathLike, locate
from nuscope.model.errors import Declined
from nuscope.model.result import Result
from nuscope.seal.report import OUR_FORMAT
from nuscope.seal.verification import require_intact
from nuscope.workflows.reproducing.comparing import TOLERANCE, Comparison
from nuscope.workflows.reproducing.replay import Content, Replay
from nuscope.workflows.reproducing.sources import Sources

_DIFFERENCES_SHOWN = 20


def reproduce(path: PathLike, sources: Sequence[PathLike] = ()) -> dict[str, Any]:
    """Whether the numbers come out again. Inputs are sought in `sources`, or beside the file.

    Only declared operations run, and nothing is written but temporary links.
    """
    opened = open_file(path)
    require_intact(opened.report)
    if opened.report.format != OUR_FORMAT:
        raise Declined(
            f"The steps of a {opened.report.format} file cannot be run here.",
            "`nuscope verify` still checks its seal.",
        )
    sealed: Sequence[Content] = [opened.result] if opened.result else opened.signals
    found = Sources([locate(source) for source in sources] or [opened.path.parent], opened.path)
    comparison = Comparison()
    with tempfile.TemporaryDirectory(prefix="nuscope-reproduce-") as scratch:
        replay = Replay(sealed[0].provenance.steps, found, Path(scratch).resolve())
        heads = [content.provenance.head for content in sealed if content.provenance.head]
        for content, again in zip(sealed, replay.run(heads), strict=True):
            comparison.add(content, again)
    agrees = not comparison.differences
    return {
        "file": str(opened.path),
        "status": "reproduced" if agrees else "differs",
        "agrees": agrees,
        "identical": agrees and comparison.identical,
        "tolerance": TOLERANCE,
        "seal_status": opened.report.status,
        "seal_id": opened.report.seal_id,
        "op": sealed[0].op if isinstance(sealed[0], Result) else None,
        "sources": [str(source) for source in dict.fromkeys(replay.used)],
        "steps": [vars(outcome) for outcome in replay.outcomes],
        "values": comparison.values,
        "differences": comparison.differences[:_DIFFERENCES_SHOWN],
        "warnings": list(dict.fromkeys(replay.warnings)),
    }
