"""Runs a registry: decides pull requests, and builds the index and the site."""
