"""A Sigstore of the tests' own: an authority, its logs and a timestamp authority."""

import hashlib
import json
import struct
import subprocess
from base64 import urlsafe_b64encode
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from scripts.servers.certificates import private_key_pem
from scripts.servers.registry import (
    SIGNATURE,
    SIMPLE_SIGNING,
    base64,
    encoded,
    new_key,
    public_pem,
    signature_by,
    signing_payload,
)

BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
PLAIN_SIGNATURE = "https://sigstore.dev/cosign/sign/v1"
SUBJECT, ISSUER = "release@shop.example", "https://login.shop.example"
NOW = datetime.now(UTC).replace(microsecond=0)
YESTERDAY = NOW - timedelta(days=1)


def pem(certificate):
    return certificate.public_bytes(Encoding.PEM).decode()


def _der(key):
    return key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def _hash(content):
    return hashlib.sha256(content).digest()


def _usage(*, signs_certificates):
    return x509.KeyUsage(not signs_certificates, *[False] * 4, signs_certificates, *[False] * 3)


def _fulcio(number, value):
    oid = x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}")
    return x509.UnrecognizedExtension(oid, value)


class CertificateAuthority:
    def __init__(self):
        self.key, self.name = new_key(), x509.Name.from_rfc4514_string("CN=root,O=Shop,ST=WA,C=US")
        critical = [x509.BasicConstraints(True, None), _usage(signs_certificates=True)]
        self.certificate = self._issue(self.name, self.key, critical, [], NOW - timedelta(days=30))
        self.pem = pem(self.certificate)

    def issue(self, key, *extensions, start=YESTERDAY, minutes=0, purpose="CODE_SIGNING", serial=7):
        """With no extensions it has a name of its own, which Fulcio's have not."""
        critical = [_usage(signs_certificates=False)]
        usage = x509.ExtendedKeyUsage([getattr(ExtendedKeyUsageOID, purpose)])
        plain = list(extensions)
        (critical if purpose == "TIME_STAMPING" else plain).insert(0, usage)
        is_named = not any(isinstance(each, x509.SubjectAlternativeName) for each in extensions)
        critical += [] if is_named else [plain.pop(1)]
        name = x509.Name.from_rfc4514_string("CN=signer,O=Shop,ST=WA,C=US" if is_named else "")
        return self._issue(name, key, critical, plain, start, minutes, serial)

    def _issue(self, name, key, critical, plain, start, minutes=0, serial=1):
        end = start + (timedelta(minutes=minutes) or timedelta(days=365))
        builder = x509.CertificateBuilder(self.name, name, key.public_key(), serial, start, end)
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()),
        ]
        for each in (*identifiers, *critical, *plain):
            builder = builder.add_extension(each, each in critical)
        return builder.sign(self.key, hashes.SHA256())


class Sigstore:
    def __init__(self, registry):
        self.registry, self.authority = registry, CertificateAuthority()
        self.log_key, self.sct_key, self._stamp_key = new_key(), new_key(), new_key()
        self.stamper = self.authority.issue(self._stamp_key, purpose="TIME_STAMPING")
        self.trusted_root = registry.folder / f"trusted_root-{id(self)}.json"
        self.trusted_root.write_bytes(encoded(self._trusted_root()))

    def certify(self, key, *, subject=SUBJECT, has_sct=True, start=YESTERDAY, **options):
        """A certificate of ten minutes, as Fulcio makes them."""
        extensions = [
            x509.SubjectAlternativeName([x509.RFC822Name(subject)]),
            _fulcio(1, ISSUER.encode()),
            _fulcio(5, b"shop/cart"),
            _fulcio(8, bytes([12, len(ISSUER)]) + ISSUER.encode()),
        ]
        options |= {"start": start, "minutes": 10}
        draft = self.authority.issue(key, *extensions, **options)
        if not has_sct:
            return draft
        time, body = struct.pack("!Q", int(start.timestamp()) * 1000), draft.tbs_certificate_bytes
        entry = _hash(_der(self.authority.key)) + len(body).to_bytes(3) + body
        signature = signature_by(self.sct_key, b"\0\0" + time + b"\0\1" + entry + b"\0\0")
        sct = b"\0" + _hash(_der(self.sct_key)) + time + b"\0\0\4\3" + _sized(signature)
        listed = _sized(_sized(sct))
        oid = x509.ObjectIdentifier("1.3.6.1.4.1.11129.2.4.2")
        embedded = x509.UnrecognizedExtension(oid, bytes([4, len(listed)]) + listed)
        return self.authority.issue(key, *extensions, embedded, **options)

    def sign_by_tag(self, image, key, certificate=None, *, time=YESTERDAY, logged=None):
        """`logged` is a signature to put in the log, in place of the real one."""
        payload = signing_payload(image)
        signature = signature_by(key, payload)
        public = (pem(certificate) if certificate else public_pem(key)).encode()
        spec = {
            "data": {"hash": {"algorithm": "sha256", "value": _hash(payload).hex()}},
            "signature": {
                "content": base64(logged or signature),
                "publicKey": {"content": base64(public)},
            },
        }
        promised, promise = self._promise(_body("hashedrekord", "0.0.1", spec), time)
        proof = {"SignedEntryTimestamp": promise, "Payload": promised}
        annotations = {
            SIGNATURE: base64(signature),
            "dev.sigstore.cosign/bundle": json.dumps(proof),
        }
        if certificate:
            annotations["dev.sigstore.cosign/certificate"] = pem(certificate)
        self.registry.attach(image, "sig", SIMPLE_SIGNING, payload, annotations)

    def sign_in_bundle(self, image, key, certificate, *, kind="dsse 0.0.1", edit=lambda _: None):
        """A log of version 0.0.2 gives no time, so such a bundle has a timestamp."""
        subject = [{"digest": {"sha256": image.rpartition(":")[2]}}]
        statement = {"_type": "https://in-toto.io/Statement/v1", "subject": subject}
        payload = encoded(statement | {"predicateType": PLAIN_SIGNATURE, "predicate": {}})
        message = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
        signature = signature_by(key, message)
        envelope = {"payload": base64(payload), "payloadType": "application/vnd.in-toto+json"}
        envelope["signatures"] = [{"sig": base64(signature)}]
        raw = {"rawBytes": base64(certificate.public_bytes(Encoding.DER))}
        signed = {
            "content": base64(signature),
            "verifier": {"keyDetails": "PKIX_ECDSA_P256_SHA_256", "x509Certificate": raw},
        }
        spec = {
            "dsse 0.0.1": {
                "envelopeHash": {"algorithm": "sha256", "value": _hash(encoded(envelope)).hex()},
                "payloadHash": {"algorithm": "sha256", "value": _hash(payload).hex()},
                "signatures": [
                    {"signature": base64(signature), "verifier": base64(pem(certificate).encode())}
                ],
            },
            "dsse 0.0.2": {"dsseV002": {"payloadHash": _digest(payload), "signatures": [signed]}},
            "hashedrekord 0.0.2": {
                "hashedRekordV002": {"data": _digest(message), "signature": signed}
            },
        }.get(kind, {})
        material = {"certificate": raw, "tlogEntries": [self._entry(*kind.split(), spec)]}
        if kind.endswith("2"):
            stamps = [{"signedTimestamp": base64(self._timestamp(signature))}]
            material["timestampVerificationData"] = {"rfc3161Timestamps": stamps}
        bundle = {"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope}
        edit(material)
        self.registry.refer(image, BUNDLE, BUNDLE, bundle)

    def _promise(self, body, time):
        promised = {"body": base64(body), "integratedTime": int(time.timestamp()) + 5}
        promised |= {"logID": _hash(_der(self.log_key)).hex(), "logIndex": 1}
        return promised, base64(signature_by(self.log_key, _canonical(promised)))

    def _entry(self, kind, version, spec):
        """The second of a tree's two leaves."""
        body, sibling, log_id = (
            _body(kind, version, spec),
            _hash(b"other"),
            _hash(_der(self.log_key)),
        )
        root = base64(_hash(b"\1" + sibling + _hash(b"\0" + body)))
        note = f"log.shop.example{' - 1' * version.endswith('1')}\n2\n{root}\n"
        signed = base64(log_id[:4] + signature_by(self.log_key, note.encode()))
        proof = {"logIndex": "1", "treeSize": "2", "rootHash": root, "hashes": [base64(sibling)]}
        proof["checkpoint"] = {"envelope": f"{note}\n\N{EM DASH} log.shop.example {signed}\n"}
        entry = {"logIndex": "1", "logId": {"keyId": base64(log_id)}, "inclusionProof": proof}
        entry |= {"kindVersion": {"kind": kind, "version": version}}
        if version == "0.0.1":
            promised, promise = self._promise(body, YESTERDAY)
            entry["integratedTime"] = str(promised["integratedTime"])
            entry["inclusionPromise"] = {"signedEntryTimestamp": promise}
        return entry | {"canonicalizedBody": base64(body)}

    def _timestamp(self, message):
        folder = self.registry.folder
        (folder / "tsa.pem").write_bytes(
            pem(self.stamper).encode() + private_key_pem(self._stamp_key)
        )
        (folder / "tsa.cnf").write_text(
            "[tsa]\ndefault_tsa=own\n[own]\nserial=serial\nsigner_cert=tsa.pem\n"
            "signer_key=tsa.pem\nsigner_digest=sha256\ndefault_policy=1.2.3\ndigests=sha256\n"
            "ess_cert_id_alg=sha256\n"
        )
        for arguments in (
            f"-query -digest {_hash(message).hex()} -sha256 -cert -out query",
            "-reply -config tsa.cnf -queryfile query -out reply",
        ):
            command = [self.registry.binaries / "openssl", "ts", *arguments.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return (folder / "reply").read_bytes()

    def _trusted_root(self):
        valid = {"validFor": {"start": "2020-01-01T00:00:00Z"}}

        def log(key):
            public = {"rawBytes": base64(_der(key)), "keyDetails": "PKIX_ECDSA_P256_SHA_256"}
            named = {"baseUrl": "https://log.shop.example", "hashAlgorithm": "SHA2_256"}
            return named | {
                "publicKey": public | valid,
                "logId": {"keyId": base64(_hash(_der(key)))},
            }

        def authority(*chain):
            listed = [{"rawBytes": base64(each.public_bytes(Encoding.DER))} for each in chain]
            named = {"subject": {"commonName": "root"}, "uri": "https://ca.shop.example"}
            return named | {"certChain": {"certificates": listed}} | valid

        return {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [log(self.log_key)],
            "ctlogs": [log(self.sct_key)],
            "certificateAuthorities": [authority(self.authority.certificate)],
            "timestampAuthorities": [authority(self.stamper, self.authority.certificate)],
        }


def sign_for_notary(registry, image, key, chain, *, about=None, form="jose+json", **protected):
    repository, _, digest = (about or image).partition("/")[2].partition("@")
    manifest = registry.get(repository, f"manifests/{digest}")
    target = {"mediaType": json.loads(manifest)["mediaType"], "digest": digest}
    header = {
        "alg": "ES256",
        "cty": "application/vnd.cncf.notary.payload.v1+json",
        "crit": ["io.cncf.notary.signingScheme"],
        "io.cncf.notary.signingScheme": "notary.x509",
        "io.cncf.notary.signingTime": NOW.isoformat(),
    } | {f"io.cncf.notary.{name}": value for name, value in protected.items()}
    payload = {"targetArtifact": target | {"size": len(manifest)}}
    envelope = {"protected": _url_safe(encoded(header)), "payload": _url_safe(encoded(payload))}
    numbers = decode_dss_signature(signature_by(key, ".".join(envelope.values()).encode()))
    envelope["signature"] = _url_safe(b"".join(each.to_bytes(32) for each in numbers))
    envelope["header"] = {"x5c": [base64(each.public_bytes(Encoding.DER)) for each in chain]}
    registry.refer(image, "application/vnd.cncf.notary.signature", f"application/{form}", envelope)


def _url_safe(content):
    return urlsafe_b64encode(content).decode().rstrip("=")


def _sized(content):
    return len(content).to_bytes(2) + content


def _digest(content):
    return {"algorithm": "SHA2_256", "digest": base64(_hash(content))}


def _canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _body(kind, version, spec):
    return _canonical({"apiVersion": version, "kind": kind, "spec": spec})
