"""The attestors of `verifyImages`, as those of an ImageValidatingPolicy."""

import re

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.syntax import Cel, list_of
from backscan.fields import Field
from backscan.objects import Json
from backscan.values.wildcards import has_wildcard

_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----.*?-----END PUBLIC KEY-----", re.DOTALL)
_TRUST = {
    ("rekor", "url"): "url",
    ("rekor", "pubkey"): "rekorPubKey",
    ("rekor", "ignoreTlog"): "insecureIgnoreTlog",
    ("ctlog", "pubkey"): "ctLogPubKey",
    ("ctlog", "ignoreSCT"): "insecureIgnoreSCT",
    ("ctlog", "tsaCertChain"): "tsaCertChain",
}


def only(field: Field, *known: str) -> Field:
    for name, value in field.mapping().items():
        if value and name not in known:
            raise DeclinedError("it is not converted", field[name])
    return field


class Attestors:
    def __init__(self, entry: Field) -> None:
        self.listed: list[Json] = []
        self.is_notary = entry["type"].text() == "Notary"
        self._repository = entry["repository"].text()

    def needs(self, field: Field) -> tuple[Cel, int]:
        """A set's attestors, and how many of them must verify."""
        names = []
        for entry in field["entries"].elements():
            for attestor in self._read(entry):
                if attestor not in [
                    {k: v for k, v in e.items() if k != "name"} for e in self.listed
                ]:
                    self.listed.append({"name": f"signer{len(self.listed) + 1}"} | attestor)
                names.append(next(e["name"] for e in self.listed if attestor.items() <= e.items()))
        names = list(dict.fromkeys(names))
        return list_of([Cel(f"attestors.{each}") for each in names]), field["count"].value or len(
            names
        )

    def _read(self, entry: Field) -> list[Json]:
        only(
            entry,
            "keys",
            "keyless",
            "certificates",
            "repository",
            "annotations",
            "signatureAlgorithm",
        )
        if any(
            e["signatureAlgorithm"].text() not in ("", "sha256") for e in (entry, entry["keys"])
        ):
            raise DeclinedError("only sha256 is converted", entry)
        form = next(
            entry[name] for name in ("keys", "keyless", "certificates") if entry[name].present
        )
        if self.is_notary:
            pems = (
                only(entry["certificates"], "cert", "certChain")[e].text()
                for e in ("cert", "certChain")
            )
            return [{"notary": {"certs": {"value": "\n".join(filter(None, pems))}}}]
        repository = entry["repository"].text() or self._repository
        shared = {
            "ctlog": {new: form[a][b].value for (a, b), new in _TRUST.items() if form[a][b].value},
            "source": {"repository": repository} if repository else None,
            "annotations": entry["annotations"].value,
        }
        return [
            {"cosign": each | {k: v for k, v in shared.items() if v}} for each in _signers(entry)
        ]


def _signers(entry: Field) -> list[Json]:
    if entry["keys"].present:
        keys = only(entry["keys"], "publicKeys", "rekor", "ctlog", "signatureAlgorithm")[
            "publicKeys"
        ]
        if not (found := _PEM.findall(keys.text())):
            raise DeclinedError("only keys that are written out are converted", keys)
        return [{"key": {"data": each}} for each in found]
    if entry["certificates"].present:
        given = only(entry["certificates"], "cert", "certChain", "rekor", "ctlog")
        return [
            {
                "certificate": {
                    e: {"value": given[e].value} for e in ("cert", "certChain") if given[e].value
                }
            }
        ]
    keyless = only(
        entry["keyless"],
        "subject",
        "subjectRegExp",
        "issuer",
        "issuerRegExp",
        "roots",
        "rekor",
        "ctlog",
    )
    identity: Json = {}
    for name in ("subject", "issuer"):
        text, regex = keyless[name].text(), keyless[f"{name}RegExp"].text()
        if bool(text) == bool(regex):
            raise DeclinedError(f"it needs exactly one of {name} and {name}RegExp", keyless)
        if has_wildcard(text):
            regex = "^" + re.escape(text).replace(r"\*", ".*").replace(r"\?", ".") + "$"
        identity |= {f"{name}RegExp": regex} if regex else {name: text}
    roots = {"roots": keyless["roots"].value} if keyless["roots"].value else {}
    return [{"keyless": {"identities": [identity]} | roots}]
