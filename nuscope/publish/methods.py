"""A methods paragraph, from nothing but what a file records."""

from collections.abc import Mapping, Sequence

from nuscope.model.metadata import Metadata
from nuscope.model.provenance import FROM_MEMORY, UNTRACKED_EDIT, Step
from nuscope.publish.subject import Subject
from nuscope.publish.wording import number, setting, with_unit

_SETTINGS = (
    "voltage_kv",
    "probe_current_na",
    "working_distance_mm",
    "camera_length_mm",
    "convergence_mrad",
    "collection_mrad",
    "dwell_us",
    "exposure_ms",
    "live_time_s",
)
_ADMISSIONS = {
    UNTRACKED_EDIT: "The data were then changed outside the software, in an unrecorded way.",
    FROM_MEMORY: "The data came from another program, and their earlier history is not recorded.",
}
_LONGEST_SETTING = 120


def methods_paragraph(subject: Subject, methods: Mapping[str, str]) -> str:
    """`methods` has each operation's own account of itself."""
    sentences = [_acquisition(subject.metadata), _sampling(subject)]
    analyses = [step for step in subject.steps if step.op in methods]
    if analyses:
        software = _joined(list(dict.fromkeys(step.software for step in analyses)))
        sentences.append(f"The data were analysed with {software}.")
    sentences += dict.fromkeys(_step(step, methods) for step in subject.steps)
    if agents := list(dict.fromkeys(step.agent for step in subject.steps if step.agent)):
        sentences.append(
            f"Steps were run by an AI agent ({_joined(agents)}) acting for the author."
        )
    if subject.result and any(value.ci95 for value in subject.result.values.values()):
        sentences.append("Intervals are at 95 % confidence.")
    if subject.report.seal_id:
        sentences.append(
            f"The data and their history are sealed (seal id {subject.report.seal_id})."
        )
    return " ".join(filter(None, sentences))


def _acquisition(metadata: Metadata) -> str | None:
    known = metadata.to_json()
    instrument = " ".join(str(part) for part in (metadata.vendor, metadata.model) if part)
    settings = [" ".join(setting(name, known[name])) for name in _SETTINGS if name in known]
    settings += [f"detector {metadata.detector}"] if metadata.detector else []
    if not (instrument or settings or metadata.technique or metadata.simulated):
        return None
    return (
        (f"{metadata.technique} data" if metadata.technique else "Data")
        + (" were simulated" if metadata.simulated else " were acquired")
        + (f" with the {instrument}" if instrument else "")
        + (f" ({', '.join(settings)})." if settings else ".")
    )


def _sampling(subject: Subject) -> str | None:
    """Only of data that the file holds: a figure's backdrop is coarser than what was measured."""
    data = subject.result.data if subject.result else next(iter(subject.signals), None)
    if data is None or not any(axis.unit for axis in data.axes):
        return None
    steps = [with_unit(number(a.scale), a.unit) if a.unit else "1" for a in data.axes]
    spacing = steps[0] if len(set(steps)) == 1 else " × ".join(steps)
    source = data.metadata.calibration_source
    return (
        f"The stored array has {' × '.join(map(str, data.shape))} points at a spacing of {spacing}"
        + (f" (calibration: {source})." if source else ".")
    )


def _step(step: Step, methods: Mapping[str, str]) -> str | None:
    if step.op not in methods:
        return _ADMISSIONS.get(step.op)
    pairs = (setting(name, value) for name, value in step.params.items() if value is not None)
    given = "; ".join(
        f"{name}: {text if len(text) <= _LONGEST_SETTING else 'as in the sealed file'}"
        for name, text in pairs
    )
    applied = f"The operation “{step.op}” was applied" + (f" ({given})." if given else ".")
    return f"{applied} {methods[step.op]}".strip()


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
