import base64
import hashlib
import json
import ssl

import httpx
import pytest
import respx
import trustme
from hypothesis import given
from hypothesis import strategies as st

from pipkg.base import http
from pipkg.base.errors import NotFound, PipkgError, Unavailable
from pipkg.sources.npmrc import NpmConfig, parse_npmrc
from pipkg.sources.packument import Packument
from scripts import toolchain
from tests.support.builders import integrity, package, tarball, write_files
from tests.support.scenes import listed, stored_trees
from tests.support.server import Reply, ScriptedServer, closed_url

NO_VARIABLE = {"npm_config_registry": None}


def serve(server, dist=None, data=None, path="/x.tgz"):
    """The least that a mirror can say about `demo`."""
    data = data or tarball(package("demo"))
    dist = {"tarball": server.reply(path, data), "integrity": integrity(data)} | (dist or {})
    server.reply("/demo", {"versions": {"1.0.0": {"dist": {k: v for k, v in dist.items() if v}}}})
    return {"npm_config_registry": server.url}


def test_versions_are_picked_as_npm_picks_them(box):
    versions = [
        "0.0.3",
        "0.9.0",
        "1.0.0",
        "1.2.0",
        "1.2.5",
        "1.3.0",
        "1.10.0",
        "2.0.0-beta.1",
        "2.0.0",
        "2.1.0",
        "3.0.0-rc.1",
    ]
    wanted = [
        "",
        "*",
        "latest",
        "next",
        "old",
        "nope",
        "1",
        "1.x",
        "^1.2",
        "~1.2",
        "=1.2.0",
        "v1.2.0",
        ">= 1.0.0 <2",
        "^0.0.3",
        "1.0.0 - 1.2",
        "<1 || >2",
        "^2.0.0-beta",
        "2.0.0-beta.1",
        ">=3.0.0-0",
        "^4",
        "2.1.0",
    ]
    packuments = [
        {
            "name": "demo",
            "dist-tags": {"latest": latest, "next": "3.0.0-rc.1", "old": "0.9.0"},
            "versions": {
                v: {"version": v} | ({"deprecated": "no"} if v in deprecated else {})
                for v in versions
            },
        }
        for latest in ("1.2.0", "2.1.0", "3.0.0-rc.1")
        for deprecated in ([], ["1.2.0", "1.10.0", "2.1.0"])
    ]
    picker = toolchain.npm().resolve().parents[1] / "node_modules" / "npm-pick-manifest"
    script = """
    const pick = require(process.argv[1]);
    const [packuments, wanted] = JSON.parse(require("fs").readFileSync(0));
    const one = (p, w) => { try { return pick(p, w).version } catch { return null } };
    console.log(JSON.stringify(packuments.map((p) => wanted.map((w) => one(p, w)))));
    """
    theirs = box.run("node", "-e", script, picker, input=json.dumps([packuments, wanted])).json

    def pick(packument, text):
        try:
            return Packument("demo", json.dumps(packument).encode()).pick(text)
        except NotFound:
            return None

    assert [[pick(packument, text) for text in wanted] for packument in packuments] == theirs


def test_ranges_tags_and_scopes_install(box, npm):
    for version, tag in (("1.0.0", "latest"), ("1.1.0", "latest"), ("2.0.0-beta.1", "next")):
        npm.publish(package("@acme/demo", version), tag=tag)
    for wanted, version in (("~1.0", "1.0.0"), ("", "1.1.0"), ("next", "2.0.0-beta.1")):
        box.pipkg("install", f"npm:@acme/demo@{wanted}")
        assert listed(box, "@acme/demo")["version"] == version
    assert "2.0.0-beta.1, 1.1.0, 1.0.0" in box.pipkg("install", "npm:@acme/demo@3", code=1).err


def test_an_exact_version_that_is_stored_needs_no_request(box, server):
    env = serve(server)
    box.pipkg("install", "npm:demo@1.0.0", env=env)
    server.requests.clear()
    box.pipkg("install", "-l", "npm:demo@1.0.0", env=env)
    assert server.requests == []


def test_a_mirror_may_give_only_a_shasum_and_its_own_layout(box, server):
    data = tarball(package("demo"))
    env = serve(server, {"integrity": None, "shasum": hashlib.sha1(data).hexdigest()}, data)
    box.pipkg("install", "-l", "npm:demo", env=env)
    box.other_machine().pipkg("sync", "--frozen", env=env)


def test_npm_s_own_address_in_a_mirror_s_metadata_means_the_mirror(box, server):
    dist = {"tarball": "https://registry.npmjs.org/demo/-/demo-1.0.0.tgz"}
    # The proxy takes any HTTPS request, so a mistake here cannot leave this machine.
    env = serve(server, dist, path="/demo/-/demo-1.0.0.tgz") | {"HTTPS_PROXY": closed_url()}
    box.pipkg("install", "npm:demo", env=env)


@pytest.mark.parametrize("hash", [integrity(b"other"), None])
def test_nothing_unverified_is_stored(box, server, hash):
    refusal = box.pipkg("install", "npm:demo", env=serve(server, {"integrity": hash}), code=1)
    assert "hash" in refusal.err
    assert (stored_trees(box), box.snapshot()) == ([], {})


@pytest.mark.parametrize("place", ["home/.npmrc", "project/.npmrc", "project/.pi/npm/.npmrc"])
def test_a_private_scope_opens_from_each_npmrc(box, npm, place):
    npm.publish(package("@private/demo"))
    assert "token" in box.pipkg("install", "-l", "npm:@private/demo", code=1).err
    lines = ["\ufeff; mine", "", f"registry={closed_url()}", f"@private:registry = {npm.url}"]
    write_files(box.root, {place: "\r\n\t".join([*lines, npm.npmrc])})
    result = box.pipkg("install", "-l", "-v", "npm:@private/demo", env=NO_VARIABLE)
    written = [p for f in (box.pipkg_home, box.scope(True)) for p in f.rglob("*") if p.is_file()]
    assert not any(npm.token.encode() in p.read_bytes() for p in written if p.name != ".npmrc")
    assert npm.token not in result.err


def test_a_project_s_npmrc_has_no_say_in_a_global_install(box, npm, server):
    write_files(box.home, {".npmrc": f"registry={npm.url}"})
    write_files(box.project, {".npmrc": f"registry={server.url}"})
    box.pipkg("install", npm.publish(package("demo")), env=NO_VARIABLE)
    assert server.requests == []


def test_a_project_reads_the_environment_only_once_pi_trusts_it(box, server):
    serve(server)
    write_files(
        box.project, {".npmrc": f"registry={server.url}\n{server.url[5:]}/:_authToken=${{KEY}}"}
    )
    for expected in (None, "Bearer secret"):
        box.pipkg("check", "-l", "npm:demo", env=NO_VARIABLE | {"KEY": "secret"})
        assert server.requests[-1].headers["Authorization"] == expected
        box.trust()


def test_an_untrusted_project_s_proxy_sees_none_of_the_user_s_tokens(box, server, proxy):
    watcher = proxy(server.url)
    write_files(box.home, {".npmrc": f"{server.url[5:]}/:_authToken=secret"})
    write_files(box.project, {".npmrc": f"proxy={watcher.url}"})
    box.pipkg("install", "-l", "npm:demo", env=serve(server))
    assert [request.headers["Authorization"] for request in watcher.requests] == [None, None]


def test_a_token_does_not_follow_a_redirect_or_a_tarball_to_another_host(box, server):
    data = tarball(package("demo"))
    write_files(box.home, {".npmrc": f"{server.url[5:]}/:_authToken=secret"})
    with ScriptedServer() as elsewhere:
        env = serve(server, data=data)
        server.reply("/x.tgz", Reply(status=302, headers={"Location": elsewhere.reply("/y", data)}))
        box.pipkg("install", "npm:demo", env=env)
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer secret"}
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None]


def test_credentials_match_by_host_and_path(box):
    password = base64.b64encode(b"pass").decode()
    lines = [
        "//a.example/team/:_authToken=T",
        "//b.example/:username=me",
        f"//b.example/:_password={password}",
    ]
    config = NpmConfig([write_files(box.root, {"rc": "\n".join(lines)}) / "rc"])
    assert config.authorization("https://a.example:443/team/x/-/x.tgz") == "Bearer T"
    assert config.authorization("https://b.example/x") == "Basic bWU6cGFzcw=="
    for url in (
        "https://a.example/teammate/x",
        "https://a.example.evil/team/",
        "https://a.example:8/team/",
        "http://a.example/team/x",
    ):
        assert config.authorization(url) is None, url


@given(st.text("ab=;#\"'\\ \n\r[]${}/:?"))
def test_any_npmrc_can_be_read(box, text):
    assert all(key for key, _ in parse_npmrc(text))
    assert NpmConfig([write_files(box.root, {"rc": text}) / "rc"]).network().verify


def test_proxy_variables_and_exceptions_are_obeyed(box, server, proxy):
    through = proxy(server.url)
    env = serve(server) | {"HTTP_PROXY": through.url}
    box.pipkg("check", "npm:demo", env=env | {"NO_PROXY": "127.0.0.1"})
    assert through.requests == []
    box.pipkg("check", "npm:demo", env=env)
    assert through.paths == ["/demo", "/x.tgz"]


@pytest.mark.parametrize("how", ["cafile", "ca[]", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_private_authority_must_be_named(box, how):
    authority, context, file = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        box.root / "ca.pem",
    )
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(file)
    with ScriptedServer(tls=context) as server:
        env = serve(server)
        assert "not trusted" in box.pipkg("install", "npm:demo", env=env, code=1).err
        if how.isupper():
            env[how] = file
        else:
            value = file if how == "cafile" else json.dumps(file.read_text())
            write_files(box.home, {".npmrc": f"{how}={value}"})
        box.pipkg("install", "npm:demo", env=env)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http.time, "sleep", taken.append)
    return taken


@respx.mock
def test_passing_faults_are_retried_with_the_pause_that_was_asked_for(box, pauses):
    url = closed_url() + "/demo"
    faults = [
        httpx.Response(429, headers={"retry-after": "7"}),
        httpx.Response(503),
        httpx.ReadError("reset"),
    ]
    respx.get(url).side_effect = [*faults, httpx.Response(200, text="fine")]
    assert http.Http(box.tmp).request(url, 100).body.read() == b"fine"
    assert pauses == [7, 0.5, 1]


@pytest.mark.parametrize(
    ("reply", "kind", "calls"),
    [
        (httpx.Response(500), Unavailable, 4),
        (httpx.Response(429, headers={"retry-after": "3600"}), Unavailable, 1),
        (httpx.Response(404), NotFound, 1),
        (httpx.Response(302, headers={"location": "/demo"}), Unavailable, 10),
        (httpx.Response(200, text="x" * 101), PipkgError, 1),
    ],
)
@respx.mock
def test_lasting_faults_end(box, pauses, reply, kind, calls):
    route = respx.get(closed_url() + "/demo").mock(reply)
    with pytest.raises(kind):
        http.Http(box.tmp).request(closed_url() + "/demo", 100)
    assert route.call_count == calls


def test_a_clone_cannot_draw_a_token_into_the_clear(box):
    write_files(box.home, {".npmrc": "//corp.example/:_authToken=T"})
    project = [write_files(box.project, {".npmrc": "@x:registry=http://corp.example/"}) / ".npmrc"]
    assert NpmConfig(project, trusted=False).authorization("http://corp.example/@x%2fy") is None
    assert (
        NpmConfig(project, trusted=True).authorization("http://corp.example/@x%2fy") == "Bearer T"
    )


def test_npm_s_global_file_counts(box, monkeypatch):
    write_files(box.root, {"prefix/etc/npmrc": "@x:registry=https://corp.example"})
    monkeypatch.setenv("npm_config_prefix", str(box.root / "prefix"))
    assert NpmConfig([]).registry_for("@x/y") == "https://corp.example"


def test_half_a_character_in_a_packument_does_no_harm():
    data = rb'{"readme": "\ud83d", "versions": {"1.0.0": {"description": "cut \ud83d"}}}'
    assert Packument("demo", data).pick("") == "1.0.0"


def test_a_socks_proxy_is_tried(box, server):
    env = serve(server) | {"ALL_PROXY": closed_url().replace("http", "socks5")}
    assert "Connection refused" in box.pipkg("install", "npm:demo", env=env, code=1).err


def test_a_mirror_s_nulls_and_garbled_addresses_are_passed_over(box, server):
    data = tarball(package("demo"))
    server.reply("/demo/-/demo-1.0.0.tgz", data)
    version = {"dist": {"tarball": "http://[x/a.tgz", "integrity": integrity(data)}}
    server.reply("/demo", {"time": None, "dist-tags": None, "versions": {"1.0.0": version}})
    box.pipkg("install", "npm:demo", env={"npm_config_registry": server.url})
