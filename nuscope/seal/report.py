"""The verdict on a file. Intact, validly signed and trusted are three separate facts."""

from dataclasses import dataclass
from typing import Any, Literal

from nuscope.seal.envelope import Signature

Status = Literal["trusted", "tampered", "unreadable", "unknown-signer", "unsigned", "unsealed"]
EXIT_CODES: dict[Status, int] = {
    "trusted": 0,
    "tampered": 1,
    "unreadable": 3,
    "unknown-signer": 4,
    "unsigned": 5,
    "unsealed": 6,
}
MEANINGS: dict[Status, str] = {
    "trusted": "Intact, and signed by a key on your trust list.",
    "tampered": "Something differs from what was sealed. Do not use its numbers.",
    "unreadable": "Damaged or missing.",
    "unknown-signer": "Intact and validly signed, by a key that is not on your trust list.",
    "unsigned": "Intact, but sealed without an identity, so anyone could have made it.",
    "unsealed": "It has no seal, as any raw instrument file.",
}
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Signer:
    """A valid signature, with the name that the trust list has for its key, if any."""

    signature: Signature
    trusted_as: str | None

    def to_json(self) -> dict[str, Any]:
        person = self.signature.person
        return person.to_json() | {
            "name": self.trusted_as or person.name,
            "trusted": self.trusted_as is not None,
            "role": self.signature.role,
            "time": self.signature.time,
        }


@dataclass(frozen=True)
class Report:
    file: str
    status: Status
    seal_id: str | None = None
    created: str | None = None
    signatures: tuple[Signer, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def intact(self) -> bool:
        return self.status in ("trusted", "unknown-signer", "unsigned")

    def to_json(self) -> dict[str, Any]:
        problems = list(self.problems[:_PROBLEMS_SHOWN])
        if len(self.problems) > len(problems):
            problems.append(f"and {len(self.problems) - len(problems)} more")
        return {
            "file": self.file,
            "status": self.status,
            "meaning": MEANINGS[self.status],
            "intact": self.intact,
            "seal_id": self.seal_id,
            "created": self.created,
            "signatures": [signer.to_json() for signer in self.signatures],
            "problems": problems,
        }
