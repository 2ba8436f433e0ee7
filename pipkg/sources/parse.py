"""Reads source text: every form that Pi takes, and those that people type and Pi misreads."""

import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import replace

from pipkg.base.errors import PipkgError
from pipkg.base.text import without_credentials
from pipkg.package.tree import escape_reason
from pipkg.sources.model import (
    GitSource,
    LocalSource,
    NpmSource,
    Pin,
    RegistrySource,
    Source,
    TarballSource,
)

MAX_SOURCE_LENGTH = 2048
NPM_NAME_PATTERN = r"(?:@[A-Za-z0-9~_-][A-Za-z0-9._~-]*/)?[A-Za-z0-9~_-][A-Za-z0-9._~-]*"
TARBALL_SUFFIXES = (".tgz", ".tar.gz", ".tar")
_HOSTED = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}
# On these hosts a repository is always `owner/name`, so the rest of a path is a folder.
_FLAT_HOSTS = ("github.com", "bitbucket.org")
_NPM_PAGE = r"//(?:www\.)?npmjs\.com/package/((?:@[^/]+/)?[^/?#]+)(?:/v/([^/?#]+))?"
_FORMS = "A source looks like npm:NAME, git:HOST/OWNER/REPO, registry:OWNER/NAME or ./PATH."


class BadSource(PipkgError):
    def __init__(self, text: str, why: str, hint: str = _FORMS) -> None:
        super().__init__(f"`{without_credentials(text)[:200]}` {why}", hint)


def parse_source(text: str, cwd: Path, subdir: str | None = None) -> Source:
    """`cwd` anchors a relative path. The file system decides only what a bare word means."""
    text = text.strip()
    if not text or len(text) > MAX_SOURCE_LENGTH or not text.replace("\u3000", " ").isprintable():
        raise BadSource(text, "is not a source")
    source = _parse(text, cwd)
    if not subdir or not (folder := clean_subdir(subdir)):
        return source
    if isinstance(source, GitSource):
        return replace(source, subdir=f"{source.subdir}/{folder}" if source.subdir else folder)
    if isinstance(source, LocalSource):
        return LocalSource(source.path / folder)
    raise BadSource(text, "has no subdirectories", "--subdir is for git and local sources.")


def source_of(pin: Pin) -> Source:
    """The source that gave a pin."""
    if os.path.isabs(pin.source):
        return LocalSource(Path(pin.source))
    source = _parse_remote(pin.source)
    if isinstance(source, GitSource):
        return replace(source, subdir=pin.subdir)
    if isinstance(source, RegistrySource):
        return replace(source, index=pin.registry)
    return source


def repository_of(pin: Pin) -> GitSource:
    """A registry package's repository, at its commit."""
    repository = parse_git(pin.repository or "")
    if not repository.host:
        message = f"{pin.source} names a repository on this machine: {pin.repository}"
        raise PipkgError(message, "Tell the registry's maintainers.")
    return replace(repository, ref=pin.commit, subdir=pin.subdir, ref_runs_on=False)


def clean_subdir(text: str) -> str | None:
    folder = "/".join(part for part in re.split(r"[/\\]", text) if part not in ("", "."))
    if folder and (reason := escape_reason(text if text.startswith("/") else folder)):
        raise PipkgError(f"the subdirectory `{text}` {reason}", "Give a path inside the source.")
    return folder or None


@cache
def _parse_remote(text: str) -> Source:
    return _parse(text, Path())


def _parse(text: str, cwd: Path) -> Source:
    prefix, colon, rest = text.partition(":")
    prefix = prefix.lower() if colon else ""
    if prefix == "npm":
        return _npm(text, rest.strip())
    if prefix == "registry":
        return _registry(text, rest.strip())
    if prefix == "git" and not rest.startswith("//"):
        return parse_git(rest.strip())
    if page := prefix == "https" and re.match(_NPM_PAGE, rest):
        return _npm(text, f"{page[1]}@{page[2] or ''}")
    if prefix in ("http", "https") and re.split("[?#]", text)[0].endswith(TARBALL_SUFFIXES):
        url = f"{prefix}:{rest}".partition("#")[0]
        return TarballSource(without_credentials(url).partition("?")[0], url)
    if prefix in ("git", "http", "https", "ssh", *_HOSTED) or prefix.startswith("git+"):
        return parse_git(text)
    if prefix == "file":
        return LocalSource(Path(os.path.abspath(cwd / _file_url_path(rest))))
    return _path_or_address(text, cwd)


def _npm(text: str, rest: str) -> NpmSource:
    match = re.fullmatch(rf"({NPM_NAME_PATTERN})(?:@(.*))?", rest)
    if not match or len(match[1]) > 214:
        raise BadSource(text, "does not name an npm package", "Write npm:NAME or npm:NAME@RANGE.")
    name, wanted = match[1], " ".join((match[2] or "").split())
    if wanted.startswith("npm:") and wanted.count("npm:") == 1:
        return replace(_npm(text, wanted[4:]), alias=name)
    if not re.fullmatch(r"[\w.^~<>=|*+ -]*", wanted, re.ASCII):
        raise BadSource(text, "has no valid version, range or tag after the @")
    return NpmSource(name, wanted)


def _registry(text: str, rest: str) -> RegistrySource:
    package_id, _, version = rest.partition("@")
    if not re.fullmatch(r"\w[\w-]*/\w[\w-]*(@[\w.+-]*)?", rest, re.ASCII):
        raise BadSource(text, "does not name a registry package", "Write OWNER/NAME[@VERSION].")
    return RegistrySource(package_id.lower(), version or None)


def parse_git(text: str) -> GitSource:
    address, _, fragment = re.sub(r"(?i)^git\+", "", text).partition("#")
    prefix, _, rest = address.partition(":")
    if prefix.lower() in _HOSTED:
        address = f"{_HOSTED[prefix.lower()]}/{rest}"
    if address.startswith("/") or prefix.lower() == "file":
        local = address if address.startswith("/") else _file_url_path(rest)
        place, _, ref = local.partition("@")
        path = os.path.abspath(place)
        return GitSource(Path(path).as_uri(), "", path.lstrip("/"), _ref(text, ref or fragment))

    host = r"(?P<host>(?:[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]+(?=/))?)"
    forms = (
        rf"(?P<scheme>(?i:https?|ssh|git))://(?:(?P<user>[^/]*)@)?{host}(?P<joint>/)(?P<path>.+)",
        rf"(?:ssh://)?(?P<user>\w[\w.-]*)@{host}(?P<joint>:)(?P<path>.+)",
        rf"{host}(?P<joint>/)(?P<path>.+)",
    )
    match = next(filter(None, (re.fullmatch(form, address) for form in forms)), None)
    if not match:
        raise BadSource(text, "is not a git address")
    parts = match.groupdict(default="")
    scheme, user = parts.get("scheme", "").lower(), parts.get("user", "")
    server = re.sub(r"^www\.(?=(github|gitlab)\.com$)", "", parts["host"].lower())
    path, _, ref = parts["path"].partition("?")[0].partition("@")
    path = path.rstrip("/")
    if (
        not scheme
        and not user
        and "/" not in path
        and re.fullmatch(r"(?!localhost$)[\w-]+", server)
    ):
        server, path = "github.com", f"{parts['host']}/{path}"

    path, web_ref, subdir = _split_web_path(text, server, path)
    if not re.fullmatch(r"/?[\w.~%+][\w.~%+/-]*", path) or ".." in unquote(path).split("/"):
        raise BadSource(text, "does not have a plain repository path")
    secure = parts["joint"] == ":" or scheme == "ssh"
    if secure and not re.fullmatch(r"(\w[\w.-]*)?", user):
        raise BadSource("ssh://" + server, "has a user name that is not valid")
    # These hosts need no `.git`, and have turned off the git:// protocol.
    if server in _HOSTED.values() and not secure:
        scheme, path = "https", path.removesuffix(".git")
    if parts["joint"] == ":":
        url = f"{user}@{server}:{path}"
    else:
        url = f"{scheme or 'https'}://{user + '@' if secure and user else ''}{server}/{path}"
    return GitSource(
        url,
        server,
        path.removesuffix(".git").lstrip("/"),
        ref=_ref(text, ref or fragment or web_ref),
        subdir=clean_subdir(subdir),
        login=None if secure else user or None,
        ref_runs_on=bool(web_ref and subdir and not ref and not fragment),
    )


def _split_web_path(text: str, host: str, path: str) -> tuple[str, str, str]:
    """The repository, and the ref and folder that a browser's address adds to it."""
    flat = host in _FLAT_HOSTS
    page = r"(?:tree|blob|commit|src|releases/tag)" if flat else r"-/(?:tree|blob|commit)"
    repository = "[^/]+/[^/]+" if flat else ".+?"
    if match := re.fullmatch(rf"({repository})/{page}/([^/]+)/?(.*)", path):
        return match[1], unquote(match[2]), unquote(match[3])
    if not flat:
        return path, "", ""
    if "/" not in path:
        raise BadSource(text, "names no repository", f"Write git:{host}/OWNER/REPO.")
    owner, name, *folders = path.split("/")
    return f"{owner}/{name}", "", "/".join(folders)


def _ref(text: str, ref: str) -> str | None:
    if re.search(r"^[-+/]|[\s~^:?*\[\\#]|\.\.|@\{|//|/$", ref):
        raise BadSource(text, "has no valid branch, tag or commit", "Name one after the @.")
    return ref or None


def _file_url_path(rest: str) -> str:
    if not rest.startswith("//"):
        return rest
    path = unquote(rest.removeprefix("//").removeprefix("localhost"))
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path


def _path_or_address(text: str, cwd: Path) -> Source:
    literal = cwd / text
    if os.path.lexists(literal) and text != "~":
        return LocalSource(Path(os.path.abspath(literal)))
    if re.match(r"[./\\~$]|[A-Za-z]:[/\\]", text):
        return LocalSource(
            Path(os.path.abspath(cwd / os.path.expanduser(os.path.expandvars(text))))
        )
    if re.match(r"[\w.-]+@[\w.-]+:|([\w-]+\.)+[A-Za-z]{2,}(:[0-9]+)?/[^/]+/.", text):
        return parse_git(text)
    word = text.removeprefix("pipkg:")
    if text.startswith("builtin:"):
        raise BadSource(text, "is part of Pi", "Turn it on or off with `pi config`.")
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+(@.*)?", word):
        hint = f"Did you mean `registry:{word}` or `github:{word}`?"
    elif re.fullmatch(rf"{NPM_NAME_PATTERN}(@.*)?", word):
        hint = f"Did you mean `npm:{word}`? `pipkg search` also looks in the registry."
    else:
        hint = _FORMS
    raise BadSource(text, "is not a source, and no such path exists", hint)
