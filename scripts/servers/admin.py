"""Sets up and inspects objects in a test cluster, sharing no code with the client under test."""

import json

import urllib3

from scripts.servers.processes import wait_until


class ApiError(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text[:2000]}")
        self.status = status


class Admin:
    """A namespaced object that names no namespace is in `default`."""

    def __init__(self, url, token, authority):
        self.url = url
        self.token = token
        self._http = urllib3.PoolManager(
            ca_certs=str(authority), retries=False, timeout=60, maxsize=16
        )
        self._resources = {}

    def request(
        self,
        method,
        path,
        body=None,
        content_type="application/json",
        accept="application/json, */*",
    ):
        response = self._http.request(
            method,
            self.url + path,
            body=None if body is None else json.dumps(body),
            headers={
                "Authorization": f"Bearer {self.token}",
                "Content-Type": content_type,
                "Accept": accept,
            },
        )
        if response.status >= 300:
            raise ApiError(response.status, response.data.decode())
        is_json = response.data.startswith(b"{")
        return response.json() if is_json else response.data.decode()

    def create(self, resource):
        path = self._path(resource["apiVersion"], resource["kind"], _namespace_of(resource))
        return self.request("POST", path, resource)

    def apply(self, resource):
        """Server-side apply. A CRD's kind is being served by the time this returns."""
        path = self._path(*_address_of(resource)) + "?fieldManager=tests&force=true"
        applied = self.request("PATCH", path, resource, "application/apply-patch+yaml")
        if resource["kind"] == "CustomResourceDefinition":
            spec = resource["spec"]
            for version in spec["versions"]:
                if version["served"]:
                    self._await_kind(f"{spec['group']}/{version['name']}", spec["names"]["kind"])
        return applied

    def get(self, api_version, kind, namespace, name):
        """The object, or None."""
        return self._unless_missing("GET", self._path(api_version, kind, namespace, name))

    def list(self, api_version, kind, namespace=""):
        path = self._path(api_version, kind, namespace, everywhere=not namespace)
        return self.request("GET", path)["items"]

    def patch(self, api_version, kind, namespace, name, change, subresource=""):
        """A list is a JSON Patch, and a mapping a merge patch."""
        path = f"{self._path(api_version, kind, namespace, name)}/{subresource}".rstrip("/")
        style = "json" if isinstance(change, list) else "merge"
        return self.request("PATCH", path, change, f"application/{style}-patch+json")

    def delete(self, api_version, kind, namespace, name):
        """No garbage collector runs, so dependants and a namespace's contents stay."""
        path = self._path(api_version, kind, namespace, name)
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        self._unless_missing("DELETE", path, options)

    def _unless_missing(self, method, path, body=None):
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _path(self, api_version, kind, namespace, name="", *, everywhere=False):
        resource = self._resources.get((api_version, kind)) or self._await_kind(api_version, kind)
        is_scoped = resource["namespaced"] and not everywhere
        scope = f"/namespaces/{namespace or 'default'}" if is_scoped else ""
        return f"{_root_of(api_version)}{scope}/{resource['name']}/{name}".rstrip("/")

    def _await_kind(self, api_version, kind):
        def discover():
            listing = self._unless_missing("GET", _root_of(api_version)) or {"resources": []}
            kinds = {each["kind"]: each for each in listing["resources"] if "/" not in each["name"]}
            return kinds.get(kind)

        resource = wait_until(discover, f"{api_version} {kind} to be served", 30)
        self._resources[api_version, kind] = resource
        return resource


def _root_of(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _namespace_of(resource):
    return resource.get("metadata", {}).get("namespace", "")


def _address_of(resource):
    name = resource["metadata"]["name"]
    return resource["apiVersion"], resource["kind"], _namespace_of(resource), name
