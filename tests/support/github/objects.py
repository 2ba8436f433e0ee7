"""The operations on git's own data: refs, commits, trees, blobs and file contents."""

import base64

from tests.support.github.call import serves
from tests.support.github.state import Refusal
from tests.support.server import Reply

_MAX_INLINE_BYTES = 1024**2


def _ready(hosted):
    if hosted.unready_reads:
        hosted.unready_reads -= 1
        raise Refusal(409 if hosted.unready_reads % 2 else 404, "Git Repository is empty.")
    if not hosted.resolve():
        raise Refusal(409, "Git Repository is empty.")
    return hosted


def _object(hosted, name, kind, status=404):
    found = hosted.resolve(f"{name}^{{{kind}}}")
    if not found:
        raise Refusal(status, "Not Found" if status == 404 else "Object does not exist")
    return found


def _show_ref(call, hosted, ref):
    target = {"type": "commit", "sha": _object(hosted, f"refs/{ref}", "commit")}
    return {"ref": f"refs/{ref}", "url": call.url(hosted, f"/git/refs/{ref}"), "object": target}


@serves("git/get-ref")
def _ref(call, owner, repo, ref):
    return _show_ref(call, _ready(call.readable(owner, repo)), ref)


@serves("git/create-ref")
def _create_ref(call, owner, repo):
    hosted, ref = _ready(call.writable(owner, repo)), call.body["ref"]
    if hosted.resolve(ref):
        raise Refusal(422, "Reference already exists")
    _point(call, hosted, ref)
    return Reply(_show_ref(call, hosted, ref.removeprefix("refs/")), 201)


@serves("git/update-ref")
def _update_ref(call, owner, repo, ref):
    hosted = _ready(call.writable(owner, repo))
    if not hosted.resolve(f"refs/{ref}"):
        raise Refusal(422, "Reference does not exist")
    if not call.body.get("force") and not hosted.is_ancestor(f"refs/{ref}", call.body["sha"]):
        raise Refusal(422, "Update is not a fast forward")
    _point(call, hosted, f"refs/{ref}")
    return _show_ref(call, hosted, ref)


def _point(call, hosted, ref):
    commit = _object(hosted, call.body["sha"], "commit", 422)
    if hosted.parent and call.github.refuse_stale_refs:
        shared = hosted.git.run("merge-base", commit, hosted.parent.resolve())
        if not hosted.git.run("for-each-ref", "--contains", shared, "refs/heads"):
            raise Refusal(404)
    scopes = call.token.scopes
    if scopes is not None and "workflow" not in scopes:
        unseen = [commit, "--not", "--branches", "--", ".github/workflows"]
        if hosted.git.run("rev-list", *unseen):
            raise Refusal(404)
    if hosted.ask("update-ref", ref, commit) is None:
        raise Refusal(422, "Reference update failed")


def _show_commit(call, hosted, sha):
    shown = hosted.git.run("show", "--no-patch", "--format=%T%n%P%n%B", sha)
    tree, parents, message = shown.split("\n", 2)
    return {
        "sha": sha,
        "url": call.url(hosted, f"/git/commits/{sha}"),
        "message": message,
        "tree": {"sha": tree, "url": call.url(hosted, f"/git/trees/{tree}")},
        "parents": [
            {"sha": parent, "url": call.url(hosted, f"/git/commits/{parent}")}
            for parent in parents.split()
        ],
    }


@serves("git/get-commit")
def _commit(call, owner, repo, commit_sha):
    hosted = _ready(call.readable(owner, repo))
    return _show_commit(call, hosted, _object(hosted, commit_sha, "commit"))


@serves("git/create-commit")
def _create_commit(call, owner, repo):
    hosted = _ready(call.writable(owner, repo))
    args = [_object(hosted, call.body["tree"], "tree", 422)]
    for parent in call.body.get("parents", []):
        args += ["-p", _object(hosted, parent, "commit", 422)]
    sha = hosted.git.run("commit-tree", *args, input=call.body["message"].encode())
    return Reply(_show_commit(call, hosted, sha), 201)


def _show_tree(call, hosted, sha, recursive=False):
    items = []
    for line in hosted.git.run("ls-tree", "-rtz" if recursive else "-z", sha).split("\0")[:-1]:
        facts, path = line.split("\t", 1)
        items.append(dict(zip(("mode", "type", "sha"), facts.split(), strict=True), path=path))
    url = call.url(hosted, f"/git/trees/{sha}")
    return {"sha": sha, "url": url, "tree": items, "truncated": False}


@serves("git/get-tree")
def _tree(call, owner, repo, tree_sha):
    hosted = _ready(call.readable(owner, repo))
    return _show_tree(call, hosted, _object(hosted, tree_sha, "tree"), "recursive" in call.query)


@serves("git/create-tree")
def _create_tree(call, owner, repo):
    hosted, base = _ready(call.writable(owner, repo)), call.body.get("base_tree")
    edits = []
    for item in call.body["tree"]:
        if ("sha" in item) == ("content" in item):
            raise Refusal(422, "Must supply either tree.sha or tree.content.")
        if "content" in item:
            edits.append((item["path"], item["mode"], item["content"].encode()))
        elif item["sha"]:
            sha = _object(hosted, item["sha"], item["type"], 422)
            edits.append((item["path"], item["mode"], sha))
        elif base and hosted.resolve(f"{base}:{item['path']}"):
            edits.append((item["path"], None, None))
        else:
            raise Refusal(422, "GitRPC::BadObjectState")
    sha = hosted.write_tree(base and _object(hosted, base, "tree", 422), edits)
    return Reply(_show_tree(call, hosted, sha), 201)


@serves("git/create-blob")
def _create_blob(call, owner, repo):
    hosted, content = _ready(call.writable(owner, repo)), call.body["content"]
    data = base64.b64decode(content) if call.body.get("encoding") == "base64" else content.encode()
    sha = hosted.git.run("hash-object", "-w", "--stdin", input=data)
    return Reply({"sha": sha, "url": call.url(hosted, f"/git/blobs/{sha}")}, 201)


@serves("repos/get-content")
def _content(call, owner, repo, path):
    """Files only."""
    hosted, ref = call.readable(owner, repo), call.query.get("ref", "HEAD")
    data = hosted.read(path, ref)
    if data is None:
        raise Refusal(404)
    if ".raw" in call.request.headers.get("Accept", ""):
        return Reply(data, headers={"Content-Type": "application/vnd.github.raw"})
    inline = len(data) <= _MAX_INLINE_BYTES
    return {
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": hosted.resolve(f"{ref}:{path}"),
        "size": len(data),
        "url": call.url(hosted, f"/contents/{path}?ref={ref}"),
        "encoding": "base64" if inline else "none",
        "content": base64.encodebytes(data).decode() if inline else "",
    }
