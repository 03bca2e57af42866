"""Signs in to a registry as it asks, with each of the credentials in turn."""

import base64
import re
from collections.abc import Iterator
from urllib.parse import urlencode

import msgspec

from backscan.objects import dig
from backscan.registry.live.addresses import checked_url, entry_for
from backscan.registry.live.docker_config import DockerConfig
from backscan.registry.live.transport import Reply, Transport
from backscan.registry.logins import DOCKER_HUB, Login
from backscan.registry.options import RegistryHost
from backscan.registry.protocol import DeniedError, RegistryError, Repository

_TOKEN_BYTES = 2**20
_MOST_LOGINS = 8
_PARAMETER = re.compile(r'\b(realm|service)=(?:"([^"]*)"|([^\s,]*))', re.IGNORECASE)
_TOKEN = re.compile(r"[!-~]+")
_REFUSALS = (401, 403)


class Sessions:
    """Safe for threads: at worst two of them sign in at once."""

    def __init__(self, hosts: tuple[RegistryHost, ...]) -> None:
        self._hosts = hosts
        self._transport, self._docker = Transport(hosts), DockerConfig()
        self._challenges: dict[str, str] = {}
        self._authorizations: dict[Repository, str] = {}

    def request(
        self, method: str, repository: Repository, path: str, accept: str, limit: int
    ) -> Reply:
        url = f"{self._origin(repository.host)}/v2/{repository.path}/{path}"
        hidden = None
        try:
            for authorization in self._attempts(repository):
                signed = {"Authorization": authorization} if authorization else {}
                reply = self._transport.request(method, url, {"Accept": accept} | signed, limit)
                if reply.status == 404 and repository not in self._authorizations and signed:
                    # Some registries hide what an account may not see, and the next one might.
                    hidden = reply
                elif reply.status not in _REFUSALS or reply.is_foreign:
                    self._authorizations[repository] = authorization
                    return reply
                elif challenge := reply.headers.get("WWW-Authenticate"):
                    self._challenges[repository.host] = challenge
        except DeniedError:
            if hidden is None:
                raise
        assert hidden is not None
        return hidden

    def _origin(self, host: str) -> str:
        host = "registry-1.docker.io" if host == DOCKER_HUB else host
        entry = entry_for(checked_url(f"https://{host}", self._hosts), self._hosts)
        return f"http://{host}" if entry and entry.insecure else f"https://{host}"

    def _attempts(self, repository: Repository) -> Iterator[str]:
        """Values of the Authorization header, and then DeniedError."""
        if repository in self._authorizations or repository.host not in self._challenges:
            yield self._authorizations.get(repository, "")
        challenge, trouble = self._challenges.get(repository.host, ""), ""

        def logins() -> Iterator[Login | None]:
            nonlocal trouble
            yield from repository.logins[:_MOST_LOGINS]
            try:
                yield from self._docker.logins(repository.host, repository.path)
            except RegistryError as error:
                trouble = f"; {error}"
            yield None

        for login in logins():
            if challenge.lower().startswith("bearer"):
                if token := self._token(challenge, repository, login):
                    yield f"Bearer {token}"
            else:
                yield _basic(login) if login else ""
        raise DeniedError(f"access to {repository} was denied{trouble}")

    def _token(self, challenge: str, repository: Repository, login: Login | None) -> str:
        given = {name.lower(): a or b for name, a, b in _PARAMETER.findall(challenge)}
        realm = given.get("realm", "")
        query = {"service": given.get("service", ""), "scope": f"repository:{repository.path}:pull"}
        if login and login.identity_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.identity_token}
            form = urlencode(query | grant | {"client_id": "backscan"})
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            reply = self._transport.request("POST", realm, headers, _TOKEN_BYTES, form)
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            headers = {"Authorization": _basic(login)} if login else {}
            reply = self._transport.request("GET", url, headers, _TOKEN_BYTES)
        if 400 <= reply.status < 500:
            return ""
        try:
            answer = msgspec.json.decode(reply.body)
        except (ValueError, RecursionError):
            answer = None
        token = dig(answer, "token") or dig(answer, "access_token")
        if reply.status != 200 or not isinstance(token, str) or not _TOKEN.fullmatch(token):
            raise RegistryError(f"the token service of {repository.host} gave no token")
        return token


def _basic(login: Login) -> str:
    pair = f"{login.username}:{login.password}".encode(errors="replace")
    return f"Basic {base64.b64encode(pair).decode()}"
