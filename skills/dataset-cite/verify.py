"""The record credits the signer, and names the seal, the instrument and the licence."""

from nuscope.registry.harness import equal, verify


def checks(answer, truth):
    record = answer["metadata"]
    related = record["relatedIdentifiers"][0]
    found = {
        "creator": record["creators"][0]["name"],
        "seal_id": record["alternateIdentifiers"][0]["alternateIdentifier"],
        "instrument": f"{related['relationType']} {related['relatedIdentifier']}",
        "license": record["rightsList"][0]["rightsIdentifier"],
    }
    return [equal(name, measured, truth[name]) for name, measured in found.items()]


verify(__file__, checks)
