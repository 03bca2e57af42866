"""A real image registry on loopback, and cosign with no way out of the machine."""

import hashlib
import json
import os
import re
import subprocess
from base64 import b64encode
from contextlib import suppress

import urllib3
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from scripts.servers.processes import LOOPBACK, Process, Server, free_port

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
SIMPLE_SIGNING = "application/vnd.dev.cosign.simplesigning.v1+json"
SIGNATURE = "dev.cosignproject.cosign/signature"


def encoded(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def base64(content):
    return b64encode(content).decode()


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def signature_by(key, message):
    return key.sign(message, ec.ECDSA(hashes.SHA256()))


def public_pem(key):
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(serialization.Encoding.PEM, form).decode()


def signing_payload(image):
    """What cosign signs for `repository@digest`."""
    repository, _, digest = image.partition("@")
    critical = {
        "identity": {"docker-reference": repository},
        "image": {"docker-manifest-digest": digest},
        "type": "cosign container image signature",
    }
    return encoded({"critical": critical, "optional": None})


def offline_environment(home):
    """Go sends all but loopback through the proxy, and nothing listens there."""
    nowhere = f"http://{LOOPBACK}:{free_port()}"
    proxies = {"HTTP_PROXY": nowhere, "HTTPS_PROXY": nowhere}
    return {"PATH": os.environ["PATH"], "HOME": str(home), "COSIGN_PASSWORD": "", **proxies}


class Registry(Server):
    """crane's. Images are named `host/repository@digest`."""

    def __init__(self, binaries):
        super().__init__(binaries)
        self.host = f"{LOOPBACK}:{self.port}"
        self.environment = offline_environment(self.folder)
        self._http = urllib3.HTTPConnectionPool(LOOPBACK, self.port, retries=False)

    def launch(self):
        command = [self.binaries / "crane", "registry", "serve", "--address", self.host]
        return Process(command, self.folder / "log", env=self.environment)

    def is_ready(self):
        with suppress(urllib3.exceptions.HTTPError):
            return self._http.request("GET", "/v2/").status == 200
        return False

    @property
    def requests(self):
        """How many reads it has served."""
        return len(re.findall(r" (?:GET|HEAD) /", self.process.log.read_text()))

    def cosign(self, *arguments, check=True):
        command = [self.binaries / "cosign", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.returncode == 0

    def get(self, repository, path):
        """None if it is not there."""
        response = self._http.request("GET", f"/v2/{repository}/{path}")
        return response.data if response.status == 200 else None

    def put_blob(self, repository, media_type, content, **fields):
        content = encoded(content)
        path = f"/v2/{repository}/blobs/uploads/?digest={digest_of(content)}"
        assert self._http.request("POST", path, body=content).status == 201
        return _descriptor(media_type, content) | fields

    def put_manifest(self, repository, manifest, tag=""):
        content = encoded({"schemaVersion": 2, "mediaType": MANIFEST} | manifest)
        descriptor = _descriptor(manifest.get("mediaType", MANIFEST), content)
        path = f"/v2/{repository}/manifests/{tag or descriptor['digest']}"
        headers = {"Content-Type": descriptor["mediaType"]}
        assert self._http.request("PUT", path, body=content, headers=headers).status == 201
        return descriptor

    def push(self, repository, tag="1", **config):
        """A new image with no layers."""
        content = {"architecture": "amd64", "os": "linux", "config": config}
        content |= {"rootfs": {"type": "layers", "diff_ids": []}, "author": os.urandom(8).hex()}
        blob = self.put_blob(repository, "application/vnd.oci.image.config.v1+json", content)
        manifest = self.put_manifest(repository, {"config": blob, "layers": []}, tag)
        return f"{self.host}/{repository}@{manifest['digest']}"

    def push_index(self, repository, tag, **by_architecture):
        listed = [
            self._descriptor_of(image) | {"platform": {"os": "linux", "architecture": name}}
            for name, image in by_architecture.items()
        ]
        index = self.put_manifest(repository, {"mediaType": INDEX, "manifests": listed}, tag)
        return f"{self.host}/{repository}@{index['digest']}"

    def attach(self, image, suffix, media_type, content, annotations):
        """Adds a layer under the tag of an image's signatures or attestations."""
        repository, tag = self._place(image)
        known = json.loads(self.get(repository, f"manifests/{tag}.{suffix}") or "{}")
        layer = self.put_blob(repository, media_type, content, annotations=annotations)
        config = self.put_blob(repository, "application/vnd.oci.image.config.v1+json", {})
        layers = [*known.get("layers", ()), layer]
        self.put_manifest(repository, {"config": config, "layers": layers}, f"{tag}.{suffix}")

    def sign(self, image, key):
        """As cosign 2 does, without the time that starting it takes."""
        payload = signing_payload(image)
        annotations = {SIGNATURE: base64(signature_by(key, payload))}
        self.attach(image, "sig", SIMPLE_SIGNING, payload, annotations)

    def refer(self, image, artifact_type, media_type, content, **fields):
        """Pushes an artifact about an image, and lists it as clients do for this registry."""
        repository, tag = self._place(image)
        manifest = {
            "artifactType": artifact_type,
            "config": self.put_blob(repository, "application/vnd.oci.empty.v1+json", {}),
            "layers": [self.put_blob(repository, media_type, content)],
            "subject": self._descriptor_of(image),
        }
        artifact = self.put_manifest(repository, manifest | fields)
        known = json.loads(self.get(repository, f"manifests/{tag}") or "{}").get("manifests", [])
        listed = [*known, artifact | {"artifactType": artifact_type}]
        self.put_manifest(repository, {"mediaType": INDEX, "manifests": listed}, tag)
        return f"{self.host}/{repository}@{artifact['digest']}"

    def _place(self, image):
        repository, _, digest = image.removeprefix(f"{self.host}/").partition("@")
        return repository, digest.replace(":", "-")

    def _descriptor_of(self, image):
        repository, tag = self._place(image)
        content = self.get(repository, f"manifests/{tag.replace('-', ':')}")
        return _descriptor(json.loads(content)["mediaType"], content)


def _descriptor(media_type, content):
    return {"mediaType": media_type, "size": len(content), "digest": digest_of(content)}
