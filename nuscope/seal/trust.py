"""Whose keys the user trusts."""

import re

from nuscope.seal.identity import home, own_person

_LINE = re.compile(r'^\s*("[^"]*"|[^\s#]\S*)\s+(ssh-ed25519 [A-Za-z0-9+/=]+)', re.MULTILINE)


def trusted_names() -> dict[str, str]:
    """Names by full public key: those in `allowed_signers`, and the user's own."""
    listed = home() / "allowed_signers"
    text = listed.read_text(encoding="utf-8-sig") if listed.exists() else ""
    names = {key: name.strip('"') for name, key in _LINE.findall(text)}
    if person := own_person():
        names[person.public_key] = person.name
    return names
