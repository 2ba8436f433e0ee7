"""Real packages from npm."""

from scripts import toolchain


def test_real_packages_get_the_recorded_verdicts(box, corpus):
    for name, record in corpus.items():
        status = 1 if record["violations"] else 0
        check = box.pipkg("check", f"npm:{name}@{record['version']}", "--json", code=status).json
        assert sorted({each["rule"] for each in check["violations"]}) == record["violations"], name
        for key in ("files", "bytes", "resources"):
            assert check[key] == record[key], name


def test_real_pi_loads_real_packages_from_both_scopes(box, corpus):
    box.pipkg("install", "npm:pi-aliases")
    box.pipkg("install", "-l", "npm:pi-system-theme")
    for version in (toolchain.PI_VERSION, toolchain.OLD_PI_VERSION):
        assert sorted(box.pi(version=version).commands) == ["clear", "exit", "system-theme"]
