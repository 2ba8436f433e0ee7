from tests.support.builders import extension, package, write_files
from tests.support.scenes import install, listed, locked, tooled


def test_import_adopts_what_pi_has_at_the_versions_it_has(box, npm, git):
    repository, live = (
        git.repository("acme/cloned"),
        write_files(box.root / "live", package("live")),
    )
    commit = repository.commit(package("cloned"))
    npm.publish(tooled("ranged"))
    npm.publish(package("scripted", scripts={"prepare": "true"}))
    for source in ("npm:ranged@^1", "git:github.com/acme/cloned", live, "npm:scripted"):
        box.run("pi", "install", source)
    settings = box.settings()
    settings["packages"][0] = {"source": "npm:ranged@^1", "skills": []}
    box.write_settings(settings)
    npm.publish(tooled("ranged", "1.1.0"))
    repository.commit(package("cloned", "1.1.0"))

    said = box.pipkg("import", "-y", code=1).err
    assert "pipkg import scripted --allow install-script" in said
    ours = [{"source": "./pipkg/ranged", "skills": []}, "./pipkg/cloned"]
    assert box.settings()["packages"] == ours + settings["packages"][2:]
    assert locked(box)["cloned"]["commit"] == commit
    assert box.pi().commands == dict.fromkeys(["ranged", "cloned", "live", "scripted"], "1.0.0")

    box.terminal("import", answers=["y"])
    assert listed(box, "scripted")["allow"] == ["install-script"]
    box.pipkg("update")
    assert [listed(box, name)["version"] for name in ("ranged", "cloned")] == ["1.1.0", "1.1.0"]


def test_a_waiver_imports_one_package_at_the_version_that_pi_has(box, npm):
    for name in ("one", "two"):
        npm.publish(package(name, scripts={"prepare": "true"}))
        box.run("pi", "install", f"npm:{name}")
    npm.publish(package("one", "2.0.0"))
    assert "pipkg import" in box.pipkg("remove", "one", code=1).err
    assert "Pi itself manages 2 global packages" in box.pipkg("update").err
    box.pipkg("import", "--allow=install-script", code=2)
    box.pipkg("import", "one", "--allow=install-script")
    assert {name: each["version"] for name, each in listed(box).items()} == {"one": "1.0.0"}


def test_a_project_import_tells_about_teammates(box, npm):
    box.write_settings({"packages": [npm.publish(package("demo"))]}, local=True)
    assert "nothing to import" in box.pipkg("import").err
    assert "Teammates now need pipkg" in box.pipkg("import", "-l").err
    assert box.pi().commands == {"demo": "1.0.0"}


def test_eject_leaves_entries_from_which_pi_installs_the_same_version(box, remote_origin):
    name = install(box, remote_origin, package("demo"))
    box.write_settings({"packages": [{"source": box.settings()["packages"][0], "skills": []}]})
    commit = listed(box, name)["commit"]
    remote_origin.publish(package("demo", "2.0.0"))
    box.pipkg("eject")
    source = f"git:github.com/acme/demo@{commit}" if commit else "npm:demo@1.0.0"
    assert (box.settings()["packages"], listed(box)) == ([{"source": source, "skills": []}], {})
    assert box.pi(env={"PI_OFFLINE": None}).commands == {"demo": "1.0.0"}


def test_what_pi_cannot_install_stays_with_pipkg(box, git):
    git.repository("acme/bare").commit(
        {"index.ts": extension(["bare"]), "a/index.ts": extension(["a"]), "a/skills/x.md": ""}
    )
    box.pipkg("install", "github:acme/bare", "github:acme/bare/a")
    before = box.snapshot()
    said = box.pipkg("eject", code=1).err
    assert ("no manifest" in said, "subdirectory" in said) == (True, True)
    assert box.snapshot() == before


def test_an_ejected_project_package_still_wins_over_its_global_twin(box, npm):
    box.pipkg("install", npm.publish(tooled("demo", "2.0.0")))
    box.pipkg("install", "-l", npm.publish(tooled("demo")))
    box.pipkg("eject", "-l")
    assert box.pi(env={"PI_OFFLINE": None}).commands == {"demo": "1.0.0"}


def test_an_ejected_global_package_stays_masked(box):
    box.pipkg("install", write_files(box.project / "old", tooled("demo")), "-l")
    box.pipkg("install", write_files(box.root / "new", tooled("demo", "2.0.0")))
    box.pipkg("eject")
    assert box.pi().commands == {"demo": "1.0.0"}


def test_eject_refuses_what_pi_would_load_differently(box):
    files = {
        "typed/extensions/a.ts": extension(["a"]),
        "typed/extensions/a.d.ts": "",
        "one.ts": extension(["one"]),
    }
    write_files(box.project, files)
    box.pipkg("install", "./typed", "./one.ts")
    box.pipkg("disable", "one")
    assert box.pipkg("eject", "--json", code=1).json["changes"] == []


def test_a_token_in_pi_s_entry_is_neither_shown_nor_kept(box, git):
    repository = git.repository("acme/private", auth=("me", "s3cret"))
    repository.commit(package("demo"))
    box.write_settings({"packages": [repository.url.replace("://", "://me:s3cret@")]})
    result = box.pipkg("import", "--json")
    assert "credential helper" in result.err
    assert "s3cret" not in result.out + result.err + str(box.snapshot())


def test_a_round_trip_leaves_a_project_as_it_was(box, npm):
    box.run("pi", "install", npm.publish(package("demo")))
    override = {"source": "npm:demo@1.0.0", "autoload": False, "extensions": ["-index.ts"]}
    box.write_settings({"packages": [override]}, local=True)
    for words in (["import", "npm:demo"], ["eject"]):
        box.pipkg(*words)
    assert box.settings(True)["packages"] == [override]

    box.write_settings({}, local=True)
    for words in ("import", "install -l npm:demo", "eject -l", "import -l", "remove -l demo"):
        box.pipkg(*words.split())
    assert box.settings(True)["packages"] == []


def test_a_disabled_global_copy_leaves_no_trace_until_it_is_enabled(box, npm):
    box.pipkg("install", npm.publish(tooled("demo", "2.0.0")), "--no-enable")
    box.pipkg("install", "-l", npm.publish(tooled("demo")))
    box.trust()
    box.pipkg("eject", "-l")
    assert box.settings(True)["packages"] == ["npm:demo@1.0.0"]
    assert box.pi(env={"PI_OFFLINE": None}).commands == {"demo": "1.0.0"}
    box.pipkg("doctor")
    box.pipkg("enable", "demo")
    assert box.pi().commands == {"demo": "1.0.0"}
    assert box.pi(cwd=box.tmp).commands == {"demo": "2.0.0"}
    box.pipkg("disable", "demo")
    box.pipkg("enable", "-l", "demo")
    assert box.settings(True)["packages"] == ["npm:demo@1.0.0"]


def test_the_mask_that_an_eject_leaves_does_no_harm_without_pipkg(box, npm):
    box.pipkg("install", source := npm.publish(tooled("demo")))
    box.pipkg("install", "-l", source)
    box.pipkg("eject", "-l")
    assert box.other_machine().pi(env={"PI_OFFLINE": None}).commands == {"demo": "1.0.0"}
