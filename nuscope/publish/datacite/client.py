"""Creating a draft DOI. There is no PUT and no `event`, so nothing can be published or changed."""

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import requests

from nuscope.model.errors import MissingInput, ServiceFailed
from nuscope.publish import remote
from nuscope.publish.config import settings_file
from nuscope.publish.datacite.record import doi_suffix
from nuscope.publish.datacite.settings import Account

PASSWORD_VARIABLE = "NUSCOPE_DATACITE_PASSWORD"
_RETRIES = 3
_JSON_API = "application/vnd.api+json"
# Only these are sent. `event`, which makes a DOI permanent, is not among them.
_SENT = (
    "schemaVersion",
    "creators",
    "titles",
    "publisher",
    "publicationYear",
    "types",
    "subjects",
    "contributors",
    "dates",
    "alternateIdentifiers",
    "relatedIdentifiers",
    "sizes",
    "formats",
    "rightsList",
    "descriptions",
)


@dataclass(frozen=True)
class Draft:
    """`created` is false if an earlier try had made it."""

    doi: str
    service: str
    state: str
    created: bool


@dataclass(frozen=True)
class DraftClient:
    account: Account
    password: str = field(repr=False)

    @classmethod
    def configured(cls, account: Account) -> "DraftClient":
        password = os.environ.get(PASSWORD_VARIABLE, "")
        given = {"repository": account.repository, "prefix": account.prefix, "password": password}
        if missing := [name for name, value in given.items() if not value]:
            raise MissingInput(
                f"A draft needs your DataCite {' and '.join(missing)}.",
                f"Put `repository` and `prefix` under [datacite] in {settings_file()}, "
                f"and the password in {PASSWORD_VARIABLE}.",
                missing,
            )
        return cls(account, password)

    @property
    def service(self) -> str:
        return self.account.url.rstrip("/")

    def doi_for(self, attributes: Mapping[str, Any]) -> str:
        return f"{self.account.prefix}/{doi_suffix(attributes)}"

    def create(self, attributes: Mapping[str, Any]) -> Draft:
        doi = self.doi_for(attributes)
        sent = {key: attributes[key] for key in _SENT if key in attributes} | {"doi": doi}
        reply = self._ask("POST", "/dois", {"data": {"type": "dois", "attributes": sent}})
        if reply.status_code == 201:
            made = _attributes(reply)
            if made.get("state") != "draft" or str(made.get("doi")).lower() != doi:
                raise ServiceFailed(
                    f"DataCite's reply does not say that {doi} is a draft.",
                    "Look at it in Fabrica.",
                )
            return Draft(doi, self.service, "draft", True)
        if reply.status_code in (409, 422):
            earlier = _attributes(self._ask("GET", f"/dois/{doi}"))
            if doi_suffix(earlier) == doi_suffix(attributes):
                return Draft(doi, self.service, self._quoted(earlier.get("state")), False)
        raise self._refusal(reply)

    def _ask(self, method: str, path: str, body: Any = None) -> requests.Response:
        headers = {"Content-Type": _JSON_API, "Authorization": f"Basic {self._login}"}
        url, timeout = self.service + path, self.account.timeout_s
        try:
            reply = remote.ask(method, url, headers, _RETRIES, json=body, timeout=timeout)
            if reply.status_code not in remote.PASSING_TROUBLE:
                return reply
            how = f"kept answering {reply.status_code}"
        except remote.NoAnswer as error:
            how = f"did not answer ({error})"
        raise ServiceFailed(
            f"{self.service} {how}, so the draft may or may not exist.",
            "Run the same command later; it makes no duplicate.",
        )

    @property
    def _login(self) -> str:
        return base64.b64encode(f"{self.account.repository}:{self.password}".encode()).decode()

    def _refusal(self, reply: requests.Response) -> ServiceFailed:
        errors = _document(reply).get("errors")
        titles = (
            [e.get("title") for e in errors if isinstance(e, dict)]
            if isinstance(errors, list)
            else []
        )
        why = self._quoted("; ".join(map(str, titles))) or "no reason given"
        remedy = "No draft was made. Correct the record, and try again."
        if reply.status_code in (401, 403, 404):
            remedy = f"Check `repository`, `prefix` and `url`, and {PASSWORD_VARIABLE}."
        return ServiceFailed(f"{self.service} answered {reply.status_code} ({why}).", remedy)

    def _quoted(self, said: Any) -> str:
        """The service's words, even should they echo the credentials."""
        return str(said).replace(self._login, "…").replace(self.password, "…")[:300]


def _document(reply: requests.Response) -> dict[str, Any]:
    try:
        document = reply.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _attributes(reply: requests.Response) -> dict[str, Any]:
    data = _document(reply).get("data")
    attributes = data.get("attributes") if isinstance(data, dict) else None
    return attributes if isinstance(attributes, dict) else {}
