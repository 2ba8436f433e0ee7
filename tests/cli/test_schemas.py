import json
import tomllib

import pytest
from jsonschema import Draft202012Validator, ValidationError

from pipkg.cli.main import COMMANDS
from scripts import schemas
from tests.support.builders import package
from tests.support.scenes import tooled


def validate(name, value):
    schema = json.loads((schemas.FOLDER / f"{name}.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(value)


def test_the_schemas_are_current():
    written = {path.name: path.read_text() for path in schemas.FOLDER.iterdir()}
    assert written == schemas.generate(), "run scripts/schemas.py"


def test_real_output_and_files_fit_their_schemas(box, npm, registry):
    npm.publish({"package.json": '{"name": "lib", "version": "1.0.0", "os": ["aix"]}'})
    npm.publish(package("demo", optionalDependencies={"lib": "1"}, keywords=["pi-package"]))
    registry.publish("acme/listed", package("listed"))
    box.pipkg("install", "npm:demo", "--allow=dependencies")
    box.pipkg("install", "registry:acme/listed")
    validate("lockfile", tomllib.loads((box.agent / "pipkg.lock").read_text()))
    npm.publish(tooled("demo", "2.0.0", body="fetch('x');", keywords=["pi-package"]))
    npm.deprecate("demo", "1.0.0", "Old")
    lines = """
    list; info demo; search demo; outdated; diff demo; audit; update; update -y; rollback demo
    disable demo; enable demo; sync; doctor; gc; eject demo; import; remove acme/listed
    install npm:demo; init mine; check mine; pack mine; verify mine --only security
    publish mine --dry-run --offline --owner acme
    """
    commands = [
        part.split() for line in lines.splitlines() for part in line.split(";") if part.strip()
    ]
    assert COMMANDS.keys() - {words[0] for words in commands} == {"completion", "yank"}
    for words in commands:
        validate(schemas.schema_name(words[0]), box.pipkg(*words, "--json", code=None).json)
    validate("failure", box.pipkg("remove", "nothing", "--json", code=1).json)
    validate("failure", box.pipkg("list", "--json", "--nonsense", code=2).json)


def test_real_entries_and_a_real_index_fit(shared_data):
    folder = shared_data / "piwin-registry"
    entries = [*folder.glob("extensions/*/*.json"), *folder.glob("fixtures/valid/*/*/*.json")]
    assert len(entries) > 10
    for path in entries:
        validate("entry", json.loads(path.read_bytes()))
    validate("index", json.loads((folder / "fixtures/build-index-output.json").read_bytes()))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("config", {"waiver": False}),
        ("lockfile", {"version": 1, "package": {"a": {}}}),
        ("entry", {"name": "a"}),
    ],
)
def test_the_schemas_refuse_what_pipkg_refuses(name, value):
    with pytest.raises(ValidationError):
        validate(name, value)
