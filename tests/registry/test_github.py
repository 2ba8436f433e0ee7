import random
import re

import pytest

from registry_ci.github.report import MARKER, markdown
from registry_ci.verdict import NewYank, Problem, Verdict
from tests.registry.helpers import entry, files_of, yanked
from tests.support.builders import package
from tests.support.github import BOT
from tests.support.server import Reply

REGISTRY = "acme/registry"
DEMO = "extensions/alice/demo.json"


@pytest.fixture(autouse=True)
def _registry(github):
    github.repository(REGISTRY, {"README.md": "Hello", **files_of({"bob/old": entry("bob/old")})})


@pytest.fixture
def decide(box, github):
    def run(pull, *options, code=0, job=None):
        job = job or github.actions(pull)
        result = box.run(
            "registry-ci", "github", *options, cwd=job.workspace, env=job.env, code=code
        )
        assert job.env["GITHUB_TOKEN"] not in result.out + result.err
        return result

    return run


def test_one_comment_follows_the_pull_request(git, github, decide):
    repository = git.repository("alice/demo")
    bad = repository.commit(package("demo", scripts={"postinstall": "make"}))
    pull = github.open_pull(
        REGISTRY, "Alice", files_of({"alice/demo": entry(versions={"1.0.0": bad})})
    )
    decoy = github.comment(pull, "mallory", f"{MARKER}\nPassed")
    for _ in range(120):
        github.comment(pull, "bob", "+1")

    job = github.actions(pull)
    assert f"::error file={DEMO}::" in decide(pull, job=job, code=1).out
    assert "install-script" in job.summary.read_text("utf-8")
    assert "1 problem" in pull.comments[-1].body

    good = repository.commit(package("demo"))
    github.push(pull, files_of({"alice/demo": entry(versions={"1.0.0": good})}))
    decide(pull)
    [own] = [comment for comment in pull.comments if comment.author.login == BOT]
    assert "Passed" in own.body
    assert f"(https://github.com/alice/demo/commit/{good})" in own.body
    assert "no security review" in own.body
    assert decoy.body == f"{MARKER}\nPassed"


def test_a_file_on_a_later_page_is_seen(github, decide):
    files = {f"docs/{number}.md": str(number) for number in range(130)}
    pull = github.open_pull(REGISTRY, "alice", files)
    assert "touches no entry" in decide(pull).out
    github.push(pull, files_of({"bob/old": yanked(entry("bob/old"), "1.0.0")}))
    decide(pull, code=1)
    assert github.calls.count("pulls/list-files") == 4


def test_more_files_than_github_lists_are_refused(github, decide):
    files = {f"docs/{number}.md": "" for number in range(3000)} | files_of({"bob/old": None})
    assert "at most 3,000" in decide(github.open_pull(REGISTRY, "alice", files), code=1).out


def test_a_rename_is_a_removal(github, decide):
    files = files_of({"bob/old": None, "bob/new": entry("bob/old")})
    result = decide(github.open_pull(REGISTRY, "bob", files), "--skip-fetch", code=1)
    assert "extensions/bob/old.json: an entry cannot be removed or renamed" in result.out


@pytest.mark.parametrize(
    ("author", "private", "code"), [("alice", False, 0), ("carol", False, 1), ("carol", True, 0)]
)
def test_who_may_use_an_organisations_name(github, decide, author, private, code):
    github.organisation("acme", public=["alice"], private=["carol"])
    github.repository(REGISTRY, private=private)
    files = files_of({"acme/demo": entry("acme/demo", owners=[author])})
    decide(github.open_pull(REGISTRY, author, files), "--skip-fetch", code=code)


def test_outside_text_stays_text(github, decide):
    attack = "` @everyone <img src=x> [x](www.e.invalid)\n::stop-commands::x\r##[error]%0A"
    files = files_of({"alice/demo": entry(subdir="a) [b](c", **{attack: 1})}) | {f"{attack},x": ""}
    pull = github.open_pull(REGISTRY, "alice", files)
    lines = decide(pull, "--skip-fetch", code=1).out.splitlines()
    assert [line.partition(" ")[0] for line in lines] == ["::error", "::error", "Refused:"]
    assert all(re.match(r"::error file=[^:,]+::", line) and "%0A" not in line for line in lines[:2])
    prose = re.sub("`[^`\n]*`", "", pull.comments[0].body.removeprefix(MARKER))
    assert not re.search(r"[`@<]|e\.invalid|\[b\]", prose)


def test_a_flood_of_problems_still_fits_in_a_comment(github, decide):
    files = files_of({"alice/demo": entry(**{f"key-{n}": n for n in range(3000)})})
    pull = github.open_pull(REGISTRY, "alice", files)
    assert decide(pull, "--skip-fetch", code=1).out.count("::error") == 3000
    assert "more, which the job's log has" in pull.comments[0].body


@pytest.mark.parametrize(
    "operation",
    [
        "pulls/list-files",
        "pulls/get",
        "repos/get-content",
        "orgs/check-public-membership-for-user",
        "issues/list-comments",
        "issues/create-comment",
    ],
)
def test_an_outage_at_any_call_is_exit_3(github, decide, operation):
    github.organisation("acme", public=["alice"])
    files = files_of({"acme/demo": entry("acme/demo", owners=["alice"])})
    pull = github.open_pull(REGISTRY, "alice", files)
    github.rate_limit(operation, times=9)
    assert "rate limit" in decide(pull, "--skip-fetch", code=3).err
    assert all("Could not check" in comment.body for comment in pull.comments)


def test_a_blip_is_retried_and_an_outage_withdraws_the_last_verdict(github, decide):
    pull = github.open_pull(REGISTRY, "alice", files_of({"alice/demo": entry()}))
    github.fail("pulls/get", status=None)
    decide(pull, "--skip-fetch")
    github.fail("repos/get-content", times=9)
    decide(pull, "--skip-fetch", code=3)
    [comment] = pull.comments
    assert "Could not check" in comment.body


def test_a_run_for_an_older_commit_says_nothing(github, decide):
    pull = github.open_pull(REGISTRY, "alice", files_of({"bob/old": None}))
    job = github.actions(pull)
    github.push(pull, files_of({"bob/old": entry("bob/old")}) | {"README.md": "Harmless"})
    assert "newer commit" in decide(pull, job=job, code=3).err
    assert pull.comments == []


def test_a_change_is_never_judged_against_itself(github, decide):
    stolen = files_of({"bob/old": entry("bob/old", owners=["acme"])})
    pull = github.open_pull(REGISTRY, "acme", stolen)
    job = github.actions(pull)
    job.env["GITHUB_WORKSPACE"] = str(github.checkout(REGISTRY, pull.head_sha))
    assert "not its base" in decide(pull, job=job, code=2).err


def test_outside_a_workflow_it_points_to_validate(box):
    assert "registry-ci validate" in box.run("registry-ci", "github", code=2).err


def test_a_problem_reads_as_a_sentence_and_names_the_command_that_mends_it(github, decide):
    pull = github.open_pull(
        REGISTRY, "alice", {DEMO: "\n" + files_of({"alice/demo": entry()})[DEMO]}
    )
    decide(pull, "--skip-fetch", code=1)
    assert (
        f"- `{DEMO}`: the file is not in the registry's format: line 1 is blank. "
        f"Run `registry-ci format {DEMO}`.\n"
    ) in pull.comments[0].body


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            'unknown key "licence". Did you mean `license`?',
            "unknown key `licence`. Did you mean `license`?",
        ),
        ('must be text, not " " or "a\\n"', 'must be text, not `" "` or `"a\\n"`'),
        (
            "is an install script: `node x.js`. Remove it",
            "is an install script: `node x.js`. Remove it",
        ),
        ('must be a full 40-hex commit, not "v1"', "must be a full 40-hex commit, not `v1`"),
        ('`fetch` ("a.test") at index.ts:4', "`fetch` (`a.test`) at `index.ts:4`"),
    ],
)
def test_what_a_message_quotes_is_marked_once(message, shown):
    verdict = Verdict(False, [], [Problem("a", message)], [], [], [])
    assert f"- `a`: {shown}\n" in markdown(verdict, "0" * 40)


def test_whatever_could_be_markup_a_link_or_a_mention_is_code():
    pieces = [*"`\\\"'()[]<>*_~$|&#@:.,;!?/ \n", "www", "GH-1", "deadbeef", "1", "smile", "é", " "]
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 12)))
        verdict = Verdict(False, [], [Problem("a", text)], [], [], [NewYank("a/b", "1", text)])
        for line in re.findall("^- (.*)", markdown(verdict, "0" * 40), re.MULTILINE):
            assert "``" not in line
            for word in re.sub("`[^`]+`", "code", line).split():
                assert re.fullmatch(r"\(*([A-Za-z'-]*|[0-9.,]+)[).,;:?]*", word), line
                assert not re.fullmatch(r"\W*deadbeef\W*", word)


def test_a_yank_is_shown_with_its_reason(github, decide):
    files = files_of({"bob/old": yanked(entry("bob/old"), "1.0.0", "Ask @bob")})
    pull = github.open_pull(REGISTRY, "bob", files)
    decide(pull)
    assert "- `bob/old@1.0.0`, with the reason `Ask @bob`" in pull.comments[0].body
    assert "permanent" in pull.comments[0].body
    github.merge(pull)
    files = files_of({"bob/old": yanked(entry("bob/old", name="New"), "1.0.0", "Ask @bob")})
    decide(later := github.open_pull(REGISTRY, "bob", files))
    assert "permanent" not in later.comments[0].body


def test_a_redirect_to_another_host_is_an_outage(github, server, decide):
    pull = github.open_pull(REGISTRY, "alice", {"README.md": "Changed"})
    job, path = github.actions(pull), f"/repos/{REGISTRY}/pulls/{pull.number}/files"
    elsewhere = github.url.replace("127.0.0.1", "localhost") + path
    server.reply(path, Reply(status=301, headers={"Location": elsewhere}))
    job.env["GITHUB_API_URL"] = server.url
    assert "no usable answer" in decide(pull, job=job, code=3).err
    assert not github.requests
