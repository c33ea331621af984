"""Who signs here."""

from typing import Any

from nuscope.seal.identity import own_person


def who_signs() -> dict[str, Any]:
    """The public half of the user's identity."""
    person = own_person()
    if person is None:
        remedy = "Results are sealed unsigned until the user runs `nuscope identity create NAME`."
        return {"identity": None, "remedy": remedy}
    return {"identity": person.to_json()}
