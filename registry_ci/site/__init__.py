"""The static catalogue that is published beside index.json."""

from registry_ci.site.pages import build_site

__all__ = ["build_site"]
