"""Errors, configuration, files, HTTP and git."""
