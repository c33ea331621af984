"""A person's signing key. Only the command line creates one: people sign, agents don't."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from nuscope.model.errors import AlreadyExists, InvalidArgument, Refused, Unreadable
from nuscope.seal.atomic import atomic_write
from nuscope.seal.passphrase import lock, unlock

_SSH_PREFIX = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
MAX_NAME = 200
_HOME: ContextVar[Path | None] = ContextVar("home", default=None)


def home() -> Path:
    """The folder of the user's key, trust list and configuration."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return _HOME.get() or Path(os.environ.get("NUSCOPE_HOME") or config / "nuscope-skills")


@contextmanager
def other_home(folder: Path) -> Iterator[None]:
    """Run a block with another key and trust list, leaving the user's own untouched."""
    token = _HOME.set(folder)
    try:
        yield
    finally:
        _HOME.reset(token)


def key_text(key: Ed25519PublicKey) -> str:
    """A public key as OpenSSH writes it."""
    return "ssh-ed25519 " + base64.b64encode(_SSH_PREFIX + key.public_bytes_raw()).decode()


def key_from_raw(encoded: str) -> str:
    """A public key given as the base64 of its 32 bytes, as NUScope 0.5 does, in our spelling."""
    return key_text(Ed25519PublicKey.from_public_bytes(base64.b64decode(encoded, validate=True)))


def parse_key(text: str) -> Ed25519PublicKey:
    """The inverse of `key_text`. Raises ValueError for any other spelling."""
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(text.partition(" ")[2])[-32:])
    if key_text(key) != text:
        raise ValueError("not an ssh-ed25519 public key")
    return key


def fingerprint(public_key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(public_key.partition(" ")[2])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def normal_name(text: str) -> str:
    name = " ".join(text.split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise InvalidArgument(
            "That is no usable name.", f"Give 1 to {MAX_NAME} printable characters."
        )
    return name


def normal_orcid(text: str) -> str:
    """An ORCID iD as 0000-0002-1825-0097, once its ISO 7064 check digit is right."""
    bare = re.sub(r"(?i)^(https?://)?(www\.)?orcid\.org/|[\s\-–/]", "", text.strip()).upper()
    if not re.fullmatch(r"[0-9]{15}[0-9X]", bare):
        raise InvalidArgument(f"{text!r} is not an ORCID iD.", "Give it as 0000-0002-1825-0097.")
    total = 0
    for digit in bare[:15]:
        total = (total + int(digit)) * 2
    if "0123456789X"[(12 - total % 11) % 11] != bare[15]:
        raise InvalidArgument(
            f"The check digit of the ORCID iD {text} is wrong.", "Copy it again from orcid.org."
        )
    return "-".join(bare[at : at + 4] for at in range(0, 16, 4))


@dataclass(frozen=True)
class Person:
    """The public half of an identity."""

    name: str
    orcid: str | None
    public_key: str

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"fingerprint": fingerprint(self.public_key)}


@dataclass(frozen=True)
class Identity:
    person: Person
    key: Ed25519PrivateKey

    @classmethod
    def generate(cls, name: str, orcid: str | None = None) -> "Identity":
        key = Ed25519PrivateKey.generate()
        orcid = normal_orcid(orcid) if orcid else None
        return cls(Person(normal_name(name), orcid, key_text(key.public_key())), key)


def _key_file() -> Path:
    return home() / "identity.key"


def create_identity(name: str, orcid: str | None = None, passphrase: str | None = None) -> Identity:
    """Make the user's key, readable by them alone. An existing one is never replaced."""
    identity = Identity.generate(name, orcid)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        _store(identity, passphrase, overwrite=False)
    except AlreadyExists:
        raise AlreadyExists(
            f"There is already an identity in {home()}.",
            f"To start again, first move {_key_file().name} somewhere safe.",
        ) from None
    return identity


def set_passphrase(identity: Identity, passphrase: str | None) -> None:
    """Store the user's key again, under a new passphrase or none."""
    _store(identity, passphrase, overwrite=True)


def _store(identity: Identity, passphrase: str | None, overwrite: bool) -> None:
    secret = identity.key.private_bytes_raw()
    stored = {
        "private_key": base64.b64encode(
            lock(secret, passphrase) if passphrase else secret
        ).decode(),
        "locked": bool(passphrase),
    }
    with atomic_write(_key_file(), overwrite=overwrite, mode=0o600) as draft:
        draft.write_text(json.dumps(vars(identity.person) | stored))


def _stored() -> tuple[Person, bytes, bool] | None:
    """The person, their secret, and whether a passphrase locks it."""
    try:
        stored = json.loads(_key_file().read_bytes())
        parse_key(stored["public_key"])
        person = Person(stored["name"], stored["orcid"], stored["public_key"])
        return person, base64.b64decode(stored["private_key"]), bool(stored.get("locked"))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged() from error


def _damaged() -> Unreadable:
    return Unreadable(f"The identity {_key_file()} cannot be read.", "Restore it from a backup.")


def own_person() -> Person | None:
    stored = _stored()
    return stored[0] if stored else None


def own_identity() -> Identity | None:
    """The user's key, ready to sign; None if they have made none."""
    stored = _stored()
    if stored is None:
        return None
    if os.name == "posix" and _key_file().stat().st_mode & 0o077:
        raise Refused("Other users can read your signing key.", f"Run: chmod 600 {_key_file()}")
    person, secret, locked = stored
    try:
        key = Ed25519PrivateKey.from_private_bytes(unlock(secret) if locked else secret)
    except ValueError as error:
        raise _damaged() from error
    if key_text(key.public_key()) != person.public_key:  # it would seal files that never verify
        raise _damaged()
    return Identity(person, key)


def required_identity() -> Identity:
    identity = own_identity()
    if identity is None:
        raise Refused("You have no signing key.", "Run `nuscope identity create NAME` first.")
    return identity
