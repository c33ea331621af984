"""The facility, its instruments and its DataCite account, from the user's config.toml."""

import re
import tomllib
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from nuscope.model.errors import InvalidArgument
from nuscope.seal.identity import home

TEST_SERVICE = "https://api.test.datacite.org"


def normal_doi(text: str) -> str:
    """A DOI as 10.1234/abc, however it was copied."""
    bare, linked = re.subn(r"(?i)^(https?://)?(dx\.|www\.)?doi\.org/", "", text.strip())
    bare = re.sub(r"(?i)^doi:?\s*", "", unquote(bare) if linked else bare)
    if not (re.fullmatch(r"10\.[0-9.]{4,}/\S+", bare) and bare.isprintable()):
        raise InvalidArgument(f"{text!r} is not a DOI.", "Give it as 10.1234/abc.")
    return bare


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class Facility(_Section):
    name: str | None = None
    ror: Annotated[str | None, Field(pattern=r"^https://ror\.org/0[a-z0-9]{8}$")] = None


class Instrument(_Section):
    serial: str
    doi: Annotated[str, AfterValidator(normal_doi)]
    name: str | None = None


class Account(_Section):
    """Its password is never here, but in the environment."""

    repository: str | None = None
    prefix: Annotated[str | None, Field(pattern=r"^10\.[0-9.]{4,}$")] = None
    # A password must not cross a network in the clear, nor stand in an address.
    url: Annotated[
        str, Field(pattern=r"^(https://[\w.\-]+|http://(127\.0\.0\.1|localhost))(:\d+)?/?$")
    ] = TEST_SERVICE
    timeout_s: Annotated[float, Field(gt=0, le=600)] = 30


class Settings(BaseModel):
    """The tables of config.toml that citing reads."""

    facility: Facility = Facility()
    instruments: list[Instrument] = []
    datacite: Account = Account()

    @classmethod
    def load(cls) -> "Settings":
        path = settings_file()
        remedy = "Correct it; docs/citing.md has an example."
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except FileNotFoundError:
            return cls()
        except ValidationError as failure:
            # Without the value, which may be a password in the wrong place.
            error = failure.errors()[0]
            where = ".".join(map(str, error["loc"]))
            raise InvalidArgument(f"{path}: {where}: {error['msg']}.", remedy) from None
        except (OSError, ValueError) as error:
            raise InvalidArgument(f"{path} cannot be read: {error}.", remedy) from None

    def instrument(self, serial: str | None) -> Instrument | None:
        wanted = str(serial or "").strip().casefold()
        return next((i for i in self.instruments if wanted and i.serial.casefold() == wanted), None)


def settings_file() -> Path:
    return home() / "config.toml"
