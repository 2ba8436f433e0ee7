"""Resolving a package's dependency tree and bringing it into the store."""
