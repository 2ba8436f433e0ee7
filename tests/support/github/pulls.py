"""The operations on pull requests and their comments."""

from tests.support.github.call import serves
from tests.support.github.state import Refusal
from tests.support.server import Reply

MAX_FILES = 3000
MAX_COMMENT_LENGTH = 65536
_STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


def _pulls(call, owner, repo):
    hosted = call.readable(owner, repo)
    return [pull for pull in call.github.pulls if pull.base is hosted]


def _pull(call, owner, repo, number):
    for pull in _pulls(call, owner, repo):
        if str(pull.number) == number:
            return pull
    raise Refusal(404)


def _label(pull):
    return f"{pull.head.owner.login.lower()}:{pull.branch}"


def _invalid(message):
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


@serves("pulls/list")
def _list(call, owner, repo):
    # GitHub ignores a `head` that lacks the account's name.
    login, colon, branch = call.query.get("head", "").partition(":")
    found = [
        pull
        for pull in reversed(_pulls(call, owner, repo))
        if call.query.get("state", "open") in (pull.state, "all")
        and call.query.get("base", pull.base_branch) == pull.base_branch
        and (not colon or _label(pull) == f"{login.lower()}:{branch}")
    ]
    return call.page(found, lambda pull: call.show_pull(pull, full=False))


@serves("pulls/create")
def _create(call, owner, repo):
    base, body = call.contributable(owner, repo), call.body
    login, _, branch = body["head"].rpartition(":")
    account = call.github.accounts.get((login or owner).lower())
    network = [each for each in call.github.repositories.values() if base in (each, each.parent)]
    head = next((each for each in network if each.owner is account), None)
    if not head or branch not in head.branches or body["base"] not in base.branches:
        raise _invalid("The head or the base is invalid")
    for pull in _pulls(call, owner, repo):
        if (pull.state, pull.head, pull.branch) == ("open", head, branch):
            raise _invalid(f"A pull request already exists for {_label(pull)}.")
    if head.is_ancestor(f"refs/heads/{branch}", base.resolve(f"refs/heads/{body['base']}")):
        raise _invalid(f"No commits between {body['base']} and {branch}")
    fields = (call.caller(), body["base"], head, branch, body["title"], body.get("body"))
    return Reply(call.show_pull(call.github.add_pull(base, *fields)), 201)


@serves("pulls/get")
def _get(call, owner, repo, pull_number):
    return call.show_pull(_pull(call, owner, repo, pull_number))


@serves("pulls/update")
def _update(call, owner, repo, pull_number):
    pull = _pull(call, owner, repo, pull_number)
    if pull.author is not call.caller():
        call.writable(owner, repo)
    for key in {"title", "body", "state"} & call.body.keys():
        setattr(pull, key, call.body[key])
    return call.show_pull(pull)


@serves("pulls/list-files")
def _files(call, owner, repo, pull_number):
    def show(change):
        status, path, sha, before = change
        renamed = {"previous_filename": before} if before else {}
        return {"filename": path, "status": _STATUSES[status], "sha": sha, **renamed}

    return call.page(_pull(call, owner, repo, pull_number).changes[:MAX_FILES], show)


def _show_comment(call, hosted, comment):
    url = call.url(hosted, f"/issues/comments/{comment.id}")
    author = call.show_account(comment.author)
    return {"id": comment.id, "url": url, "body": comment.body, "user": author}


def _comment_text(call):
    if len(call.body["body"]) > MAX_COMMENT_LENGTH:
        raise _invalid(f"Body is too long (maximum is {MAX_COMMENT_LENGTH} characters)")
    return call.body["body"]


@serves("issues/list-comments")
def _comments(call, owner, repo, issue_number):
    pull = _pull(call, owner, repo, issue_number)
    return call.page(pull.comments, lambda comment: _show_comment(call, pull.base, comment))


@serves("issues/create-comment")
def _create_comment(call, owner, repo, issue_number):
    pull = _pull(call, owner, repo, issue_number)
    comment = call.github.comment(pull, call.caller().login, _comment_text(call))
    return Reply(_show_comment(call, pull.base, comment), 201)


@serves("issues/update-comment")
def _update_comment(call, owner, repo, comment_id):
    for pull in _pulls(call, owner, repo):
        for comment in pull.comments:
            if str(comment.id) == comment_id:
                # Whoever may write to the repository may edit anyone's comment.
                if comment.author is not call.caller():
                    call.writable(owner, repo)
                comment.body = _comment_text(call)
                return _show_comment(call, pull.base, comment)
    raise Refusal(404)
