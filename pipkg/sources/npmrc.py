"""npm's configuration: registries, credentials, proxies and certificates."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pipkg.base.errors import PipkgError
from pipkg.base.formats import read_text
from pipkg.base.http import Network, basic_credentials, embedded_credentials
from pipkg.base.text import without_credentials

PUBLIC_REGISTRY = "https://registry.npmjs.org"
_NETWORK_KEYS = {"proxy", "https-proxy", "cafile", "ca", "strict-ssl"}


def parse_npmrc(text: str) -> Iterator[tuple[str, str]]:
    for line in re.split(r"[\r\n]+", text):
        if re.fullmatch(r"\[[^\]]*\]\s*", line):
            return  # npm reads nothing from a section.
        key, equals, value = line.partition("=")
        if equals and (key := _unquote(key)):
            yield key, _unquote(value)


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1]
    if len(text) > 1 and text[0] == text[-1] == '"':
        try:
            return str(json.loads(text))
        except ValueError:
            return text[1:-1]
    return re.sub(r"\\([\\;#])|[;#].*", lambda match: match[1] or "", text).strip()


def _expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        return os.environ.get(match[2], "" if match[3] else match[0])

    return re.sub(r"(\\?)\$\{([^${}?]+)(\?)?\}", value, text)


class NpmConfig:
    """The environment, then `files`, then the user's and the system's file; the first wins.

    If `files` are not `trusted`, they cannot read the environment. Nor can they see the user's
    tokens by naming a proxy or a CA: those tokens are then withheld.
    """

    def __init__(self, files: Sequence[Path], trusted: bool = True) -> None:
        variables = {
            key if key.startswith("//") else re.sub(r"(?!^)_", "-", key).lower(): value
            for name, value in os.environ.items()
            if name.lower().startswith("npm_config_") and value and (key := name[11:])
        }
        user = _read(Path(os.path.expanduser(variables.get("userconfig", "~/.npmrc"))), expand=True)
        prefix = Path(os.path.expanduser((user | variables).get("prefix") or _default_prefix()))
        self.global_modules: Path = prefix / (
            "node_modules" if os.name == "nt" else "lib/node_modules"
        )
        system = Path((user | variables).get("globalconfig") or prefix / "etc" / "npmrc")
        near, far = [_read(p, expand=trusted) for p in files], [user, _read(system, expand=True)]
        layers = [variables, *near, *far]
        vouched = layers if trusted else [variables, *far]
        self._plain_http = {_origin(url) for layer in vouched for url in _registries(layer)}
        self._values = {k: v for layer in reversed(layers) for k, v in layer.items()}
        reroutes = not trusted and any(_NETWORK_KEYS & layer.keys() for layer in near)
        self._secrets = {
            key: value
            for layer in reversed(near if reroutes else layers)
            for key, value in layer.items()
            if key.startswith("//") and value and "${" not in value
        }
        unexpanded = any("${" in value for layer in near for value in layer.values())
        self.trust_would_help = reroutes or (not trusted and unexpanded)

    def registry_for(self, name: str) -> str:
        scoped = name.startswith("@") and self._values.get(name.partition("/")[0] + ":registry")
        url = (scoped or self._values.get("registry") or PUBLIC_REGISTRY).rstrip("/")
        if not re.fullmatch(r"(?i)https?://[^\s${}]+", url):
            raise PipkgError(
                f"the npm registry for {name} is not a URL: {without_credentials(url)}",
                "Correct it in .npmrc. A project's ${VAR} is expanded once Pi trusts the project.",
            )
        return url

    def authorization(self, url: str) -> str | None:
        """The credential whose key is the longest prefix of the address, as in npm."""
        target = urlsplit(url)
        registries = [each for each in _registries(self._values) if _origin(each) == _origin(url)]
        # A key has no scheme, so a redirect or a clone could draw a token into the clear.
        on_this_machine = registries and target.hostname in ("localhost", "127.0.0.1", "::1")
        if (
            target.scheme != "https"
            and not on_this_machine
            and _origin(url) not in self._plain_http
        ):
            return None
        for address in (url, *(registry.rstrip("/") + "/" for registry in registries[:1])):
            place = f"//{_origin(address)[1]}{urlsplit(address).path}"
            while len(place) > 2:
                if found := self._credential(place):
                    return found
                place = place[:-1] if place.endswith("/") else place[: place.rindex("/") + 1]
        return next(filter(None, map(embedded_credentials, registries)), None)

    def network(self) -> Network:
        def setting(key: str) -> str | None:
            value = self._values.get(key, "")
            return None if value in ("", "null", "false") else value

        return Network(
            proxy=setting("https-proxy") or setting("proxy"),
            no_proxy=setting("noproxy"),
            ca_file=os.path.expanduser(setting("cafile") or "") or None,
            ca_text=(setting("ca") or "").replace("\\n", "\n") or None,
            verify=self._values.get("strict-ssl", "").lower() != "false",
        )

    def _credential(self, place: str) -> str | None:
        if token := self._secrets.get(f"{place}:_authToken"):
            return f"Bearer {token}"
        if encoded := self._secrets.get(f"{place}:_auth"):
            return f"Basic {encoded}"
        user, password = (self._secrets.get(f"{place}:{key}") for key in ("username", "_password"))
        if not user or not password:
            return None
        import base64

        return basic_credentials(user, base64.b64decode(password + "==").decode())


def _read(path: Path, expand: bool) -> dict[str, str]:
    values: dict[str, str] = {}
    authorities: list[str] = []
    for key, value in parse_npmrc(read_text(path) or "" if path.is_file() else ""):
        if expand:
            key, value = _expand(key), _expand(value)
        place, _, field = key.rpartition(":")
        if key.startswith("//"):
            key = f"{place}:{field.lower().replace('_authtoken', '_authToken')}"
        else:
            key = key.lower()
        if key == "ca[]":
            authorities.append(value)
        else:
            values[key] = value
    return values | ({"ca": "\n".join(authorities)} if authorities else {})


def _registries(values: dict[str, str]) -> list[str]:
    return [value for key, value in values.items() if key.rpartition(":")[2] == "registry"]


def _default_prefix() -> Path:
    """Where npm keeps what is global: beside the Node on PATH, or on Windows in APPDATA."""
    if os.name == "nt":
        return Path(os.environ.get("APPDATA", os.devnull), "npm")
    nodes = (Path(folder, "node") for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((n.resolve().parent.parent for n in nodes if os.path.isfile(n)), Path(os.devnull))


def _origin(url: str) -> tuple[str, str]:
    scheme, _, rest = without_credentials(url).lower().partition("://")
    host = re.split(r"[/?#]", rest)[0]
    return scheme, host.removesuffix(":443" if scheme == "https" else ":80")
