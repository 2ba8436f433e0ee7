"""Builders, loopback servers and a sandbox for testing pipkg as its users run it.

    from tests.support.builders import package

    def test_a_new_release_loads(box, origin):        # npm, git, registry and local in turn
        source = origin.publish(package("demo"))
        box.pipkg("install", source)                  # asserts exit 0 and no traceback
        origin.publish(package("demo", "1.1.0"))
        box.pipkg("update")
        assert box.pi().commands["demo"] == "1.1.0"   # asks real Pi

Fixtures. Each test gets them empty, so names need not be unique. Asking for a server points `box`
and this process's environment at it; without it, that address is a closed loopback port.

    box            Sandbox: pipkg() run() start() terminal() pi() settings() write_settings()
                   trust() snapshot() other_machine(); home, agent, pipkg_home, project, env
    npm            verdaccio: publish(files, tag=, age=) deprecate() dist_tag() edit();
                   url, token, and `npmrc`, the line that opens @private/*
    git            git over HTTP, standing in for github.com too: repository("owner/name")
                   gives commit(files, branch=) tag() run(); url, github_url
    registry       a piwin index over `git`: publish(id, files, version, subdir=) yank(); entries
    github         a stateful GitHub over `git`: see tests/support/github
    server         scripted replies: reply(path, Reply(...), ...); url, requests
    proxy          proxy(url, latency=) forwards to a server and logs its requests
    origin         every kind of source: publish(files) gives the source text; name(files), kind
    remote_origin  the same without local folders
    shared_data    ../shared/data, or skip
    corpus         the real packages of npm-corpus.json by name, served to `box`; or skip

`builders` has package(), extension(), skill(), Link, Executable, write_files(), tarball() and
unique(). The programs (Node, Pi, tsc, Chromium and so on) come from `scripts.toolchain`.
"""
