"""A package manager and publisher for packages of the Pi coding agent."""

__version__ = "0.2.0"
