"""One call to the API: who makes it, what they may see, and how things are shown to them."""

from urllib.parse import urlencode

from tests.support.github.state import Refusal
from tests.support.server import Reply

HANDLERS = {}


def serves(operation):
    """Mark a function of the call and the path's arguments as the answer to an operation."""
    return lambda handler: HANDLERS.setdefault(operation, handler)


class Call:
    def __init__(self, github, request, token=None, query=None, body=None):
        self.github, self.request, self.token = github, request, token
        self.query, self.body = query or {}, body or {}
        self.login = token and token.account.login

    def caller(self):
        if not self.token:
            raise Refusal(401, "Requires authentication")
        return self.token.account

    def has_scope(self, private):
        enough = {"repo"} if private else {"repo", "public_repo"}
        return bool(self.token and (self.token.scopes is None or enough & set(self.token.scopes)))

    def readable(self, owner, repo):
        hosted = self.github.find(f"{owner}/{repo}")
        if not hosted or not hosted.may_read(self.login):
            raise Refusal(404)
        if hosted.private and not self.has_scope(private=True):
            raise Refusal(404)
        return hosted

    def writable(self, owner, repo):
        hosted = self.readable(owner, repo)
        if not (hosted.may_write(self.caller().login) and self.has_scope(hosted.private)):
            raise Refusal(404)
        if hosted.archived:
            raise Refusal(403, "Repository was archived so is read-only.")
        return hosted

    def contributable(self, owner, repo):
        """A repository that the caller may fork or send a pull request to."""
        hosted = self.readable(owner, repo)
        if not self.caller() or not self.has_scope(hosted.private):
            raise Refusal(404)
        if self.token.scopes is None and not hosted.may_write(self.login):
            raise Refusal(403, "Resource not accessible by personal access token")
        return hosted

    def page(self, items, show):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        last = -(-len(items) // size)
        address = self.github.url + self.request.path
        links = [
            f'<{address}?{urlencode(self.query | {"page": page})}>; rel="{relation}"'
            for relation, page in (("next", number + 1), ("last", last))
            if number < last
        ]
        shown = [show(item) for item in items[(number - 1) * size : number * size]]
        return Reply(shown, headers={"Link": ", ".join(links)} if links else {})

    def url(self, hosted, rest=""):
        return f"{self.github.url}/repos/{hosted.name}{rest}"

    def show_account(self, account):
        url = f"{self.github.url}/users/{account.login}"
        return {"login": account.login, "id": account.id, "type": account.type, "url": url}

    def show_repository(self, hosted):
        return {
            "id": hosted.id,
            "name": hosted.name.split("/")[1],
            "full_name": hosted.name,
            "owner": self.show_account(hosted.owner),
            "private": hosted.private,
            "visibility": "private" if hosted.private else "public",
            "archived": hosted.archived,
            "fork": hosted.parent is not None,
            "description": hosted.description,
            "topics": hosted.topics,
            "default_branch": hosted.default_branch,
            "url": self.url(hosted),
            "html_url": hosted.git.github_url,
            "clone_url": f"{hosted.git.github_url}.git",
            "permissions": {
                "admin": hosted.owner.login == self.login,
                "push": hosted.may_write(self.login),
                "pull": True,
            },
        }

    def show_pull(self, pull, full=True):
        def side(hosted, branch, sha):
            return {
                "label": f"{hosted.owner.login}:{branch}",
                "ref": branch,
                "sha": sha,
                "user": self.show_account(hosted.owner),
                "repo": self.show_repository(hosted),
            }

        shown = {
            "number": pull.number,
            "url": self.url(pull.base, f"/pulls/{pull.number}"),
            "issue_url": self.url(pull.base, f"/issues/{pull.number}"),
            "html_url": pull.url,
            "state": pull.state,
            "title": pull.title,
            "body": pull.body,
            "user": self.show_account(pull.author),
            "head": side(pull.head, pull.branch, pull.head_sha),
            "base": side(pull.base, pull.base_branch, pull.base_sha),
        }
        if full:
            counts = {"commits": len(pull.commits), "changed_files": len(pull.changes)}
            shown |= {"merged": pull.merged, **counts}
        return shown
