"""The facility, its instruments and its DataCite account, from the user's config.toml."""

import re
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator, Field

from nuscope.model.errors import InvalidArgument
from nuscope.publish.config import Config, Section
from nuscope.publish.remote import ORIGIN, Timeout

TEST_SERVICE = "https://api.test.datacite.org"


def normal_doi(text: str) -> str:
    """A DOI as 10.1234/abc, however it was copied."""
    bare, linked = re.subn(r"(?i)^(https?://)?(dx\.|www\.)?doi\.org/", "", text.strip())
    bare = re.sub(r"(?i)^doi:?\s*", "", unquote(bare) if linked else bare)
    if not (re.fullmatch(r"10\.[0-9.]{4,}/\S+", bare) and bare.isprintable()):
        raise InvalidArgument(f"{text!r} is not a DOI.", "Give it as 10.1234/abc.")
    return bare


class Facility(Section):
    name: str | None = None
    ror: Annotated[str | None, Field(pattern=r"^https://ror\.org/0[a-z0-9]{8}$")] = None


class Instrument(Section):
    serial: str
    doi: Annotated[str, AfterValidator(normal_doi)]
    name: str | None = None


class Account(Section):
    """Its password is never here, but in the environment."""

    repository: str | None = None
    prefix: Annotated[str | None, Field(pattern=r"^10\.[0-9.]{4,}$")] = None
    url: Annotated[str, Field(pattern=rf"^{ORIGIN}/?$")] = TEST_SERVICE
    timeout_s: Timeout = 30


class Settings(Config):
    """The tables of config.toml that citing reads."""

    facility: Facility = Facility()
    instruments: tuple[Instrument, ...] = ()
    datacite: Account = Account()

    def instrument(self, serial: str | None) -> Instrument | None:
        wanted = str(serial or "").strip().casefold()
        return next((i for i in self.instruments if wanted and i.serial.casefold() == wanted), None)
