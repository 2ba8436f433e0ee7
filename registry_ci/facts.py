"""What each version's source holds. A commit never changes, so a source is fetched only once."""

from pipkg import __version__
from pipkg.base.concurrency import each
from pipkg.base.config import Config
from pipkg.base.errors import PipkgError, Unavailable
from pipkg.base.files import load_record, save_record
from pipkg.base.http import Http
from pipkg.base.progress import Progress
from pipkg.registry.index import Listing, VersionFacts, load_index
from pipkg.sources.git import GitClient
from registry_ci.survey import FETCHES_AT_ONCE, BadSource, Place, survey


class FactFinder:
    """Without `git`, it gives only what is already known. `refetch` reads every source again."""

    def __init__(
        self, config: Config, progress: Progress, git: GitClient | None, refetch: bool = False
    ) -> None:
        self._config, self._progress, self._git, self._refetch = config, progress, git, refetch
        self._memory = config.cache / "registry-facts" / __version__
        self._seen = dict(load_record(self._memory, list[tuple[Place, VersionFacts]]) or [])
        self._inherited: dict[Place, VersionFacts] = {}
        self._new: list[Place] = []

    @property
    def fetched(self) -> int:
        return len(self._new)

    def inherit(self, location: str) -> None:
        """Take over what an earlier index found."""
        try:
            listings = load_index(location, Http(self._config.cache)).listings
        except PipkgError as error:
            self._progress.note(f"No earlier index to start from: {error.message}")
            return
        for listing in listings.values():
            for version in listing.versions:
                if version.pipkg and version.pipkg.digest:
                    place = Place.of(listing, version)
                    # Versions can share a commit, and only one of them has the names.
                    if version.pipkg.tools is not None or place not in self._inherited:
                        self._inherited[place] = version.pipkg

    def find(self, listings: list[Listing]) -> dict[Place, VersionFacts]:
        """Raises Unavailable in an outage, and keeps what it had found by then for next time."""
        if self._git:
            self._fetch(self._git, listings)
        return self._inherited | self._seen

    def _fetch(self, git: GitClient, listings: list[Listing]) -> None:
        known = {} if self._refetch else self._inherited | self._seen
        wanted: dict[Place, str] = {}
        needed = set()
        for listing in listings:
            current = listing.current
            for version in listing.versions:
                place = Place.of(listing, version)
                # A yank can make an older version current, and an index kept no names for it.
                if place not in known or (version is current and known[place].tools is None):
                    wanted[place] = f"{listing.id}@{version.version}"
                if place not in known and version.yank_reason is None:
                    needed.add(place)

        def read(place: Place) -> None:
            try:
                facts = survey(git, place).facts
            except (BadSource, Unavailable) as error:
                # One author's vanished repository must not hold up everyone's releases and yanks.
                if isinstance(error, Unavailable) and place in needed:
                    hint = (
                        f"Try again later. If it lasts, yank {wanted[place]} or use --skip-fetch."
                    )
                    raise Unavailable(error.message, hint, error.details) from None
                self._progress.warn(f"cannot read {wanted[place]}: {error.message}")
                return
            if facts.digest:
                self._seen[place] = facts
            self._new.append(place)
            self._progress.advance("Reading sources", len(self._new), len(wanted))

        try:
            each(read, wanted, FETCHES_AT_ONCE)
        finally:
            if self._new:
                save_record(self._memory, list(self._seen.items()))
