"""One way to publish for every kind of source, so that a scenario can run over all of them."""

from tests.support.builders import bare_name, manifest_of, remove_tree, write_files


class Origin:
    """`publish(files)` returns source text. Publishing the name again moves that same source."""

    def __init__(self, host):
        self.host = host

    def name(self, files):
        """What pipkg calls the package once it is installed."""
        return _declared_name(files)


def _declared_name(files):
    return manifest_of(files).get("name", "unnamed")


def _github_name(files):
    return f"acme/{bare_name(_declared_name(files))}"


class NpmOrigin(Origin):
    kind, fixture = "npm", "npm"

    def publish(self, files):
        version = manifest_of(files).get("version", "1.0.0")
        self.host.publish(files, name=self.name(files), version=version)
        return f"npm:{self.name(files)}"


class GitOrigin(Origin):
    kind, fixture = "git", "git"

    def publish(self, files):
        self.host.repository(_github_name(files)).commit(files)
        return f"git:github.com/{_github_name(files)}"


class RegistryOrigin(Origin):
    kind, fixture = "registry", "registry"

    def name(self, files):
        return _github_name(files)

    def publish(self, files):
        self.host.publish(self.name(files), files)
        return f"registry:{self.name(files)}"


class LocalOrigin(Origin):
    kind, fixture = "local", "box"

    def publish(self, files):
        source = f"./packages/{bare_name(self.name(files))}"
        remove_tree(self.host.project / source)
        write_files(self.host.project / source, files)
        return source


ORIGINS = {origin.kind: origin for origin in (NpmOrigin, GitOrigin, RegistryOrigin, LocalOrigin)}
