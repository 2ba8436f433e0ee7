"""The operations on accounts, repositories and forks."""

from tests.support.github.call import serves
from tests.support.github.state import Refusal
from tests.support.server import Reply


@serves("users/get-authenticated")
def _authenticated_user(call):
    if call.caller().type == "Bot":
        raise Refusal(403, "Resource not accessible by integration")
    return call.show_account(call.caller()) | {"user_view_type": "public"}


@serves("users/get-by-username")
def _user(call, username):
    if username.lower() not in call.github.accounts:
        raise Refusal(404)
    return call.show_account(call.github.account(username)) | {"user_view_type": "public"}


@serves("orgs/check-public-membership-for-user")
def _public_membership(call, org, username):
    account = call.github.accounts.get(org.lower())
    if not account or username.lower() not in map(str.lower, account.public_members):
        raise Refusal(404)
    return Reply(status=204)


@serves("repos/get")
def _repository(call, owner, repo):
    return _in_full(call, call.readable(owner, repo))


def _in_full(call, hosted):
    parent = {"parent": call.show_repository(hosted.parent)} if hosted.parent else {}
    return call.show_repository(hosted) | parent


@serves("repos/create-for-authenticated-user")
def _create_own(call):
    return _create(call, call.caller())


@serves("repos/create-in-org")
def _create_in_organisation(call, org):
    account = call.github.accounts.get(org.lower())
    if not account or call.caller().login not in account.members:
        raise Refusal(403, "You need admin access to the organization before adding a repository.")
    return _create(call, account)


def _create(call, owner):
    name, private = f"{owner.login}/{call.body['name']}", call.body.get("private", False)
    if not call.has_scope(private):
        raise Refusal(404)
    if call.github.find(name):
        error = {
            "code": "custom",
            "field": "name",
            "message": "name already exists on this account",
        }
        raise Refusal(422, "Repository creation failed.", errors=[error])
    description = call.body.get("description")
    if description and (len(description) > 350 or not description.isprintable()):
        error = {"code": "custom", "field": "description", "message": "description is invalid"}
        raise Refusal(422, "Repository creation failed.", errors=[error])
    hosted = call.github.repository(name, private=private, description=description)
    if call.body.get("auto_init"):
        readme = {"README.md": f"# {call.body['name']}\n{description or ''}"}
        hosted.git.commit(readme, message="Initial commit", age=None)
    return Reply(_in_full(call, hosted), 201)


@serves("repos/replace-all-topics")
def _replace_topics(call, owner, repo):
    call.writable(owner, repo).topics = call.body["names"]
    return {"names": call.body["names"]}


@serves("repos/create-fork")
def _fork(call, owner, repo):
    parent, known = call.contributable(owner, repo), len(call.github.repositories)
    fork = call.github.fork(parent.name, call.login, call.body.get("name"))
    if len(call.github.repositories) > known:
        fork.unready_reads = call.github.fork_delay
    return Reply(_in_full(call, fork), 202)


@serves("repos/merge-upstream")
def _merge_upstream(call, owner, repo):
    fork, branch = call.writable(owner, repo), call.body["branch"]
    if not fork.parent or fork.unready_reads or branch not in fork.branches:
        raise Refusal(422, "The branch could not be synced.")
    ours, theirs = fork.resolve(f"refs/heads/{branch}"), fork.parent.resolve()
    if fork.is_ancestor(theirs, ours):
        return {"merge_type": "none"}
    if not fork.merge(branch, theirs):
        raise Refusal(409, "There are merge conflicts")
    return {"merge_type": "fast-forward" if fork.is_ancestor(ours, theirs) else "merge"}
