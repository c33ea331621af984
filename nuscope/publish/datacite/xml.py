"""A record as the XML of DataCite's schema 4.7."""

from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from nuscope.publish.datacite.record import SCHEMA

_ROOT = {
    "xmlns": SCHEMA,
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:schemaLocation": f"{SCHEMA} https://schema.datacite.org/meta/kernel-4.7/metadata.xsd",
}
_TO_BE_ASSIGNED = "(:tba)"
_LISTS = {
    "titles": "title",
    "subjects": "subject",
    "dates": "date",
    "alternateIdentifiers": "alternateIdentifier",
    "relatedIdentifiers": "relatedIdentifier",
    "sizes": "size",
    "formats": "format",
    "rightsList": "rights",
    "descriptions": "description",
}


def to_xml(attributes: Mapping[str, Any]) -> str:
    root = Element("resource", _ROOT)
    doi = attributes.get("doi", _TO_BE_ASSIGNED)
    _add(root, "identifier", {"identifier": doi, "identifierType": "DOI"})
    _add_people(root, "creator", attributes["creators"])
    _add(root, "publisher", attributes["publisher"], "name")
    _add(root, "publicationYear", str(attributes["publicationYear"]))
    _add(root, "resourceType", attributes["types"])
    _add_people(root, "contributor", attributes.get("contributors", ()))
    for plural, tag in _LISTS.items():
        if plural in attributes:
            holder = SubElement(root, plural)
            for entry in attributes[plural]:
                _add(holder, tag, entry)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")


def _add(parent: Element, tag: str, entry: str | Mapping[str, str], key: str = "") -> None:
    """An entry's `key` (by default its tag) is the text, and the rest are attributes."""
    fields = {tag: entry} if isinstance(entry, str) else dict(entry)
    text = fields.pop(key or tag)
    named = {name.replace("Uri", "URI"): value for name, value in fields.items()}
    SubElement(parent, tag, named).text = text


def _add_people(root: Element, tag: str, people: Any) -> None:
    holder = SubElement(root, f"{tag}s") if people else root
    for person in people:
        element = SubElement(holder, tag, _only(person, "contributorType"))
        _add(element, f"{tag}Name", _only(person, "name", "nameType"), "name")
        for identifier in person.get("nameIdentifiers", ()):
            _add(element, "nameIdentifier", identifier)


def _only(entry: Mapping[str, Any], *keys: str) -> dict[str, str]:
    return {key: entry[key] for key in keys if key in entry}
