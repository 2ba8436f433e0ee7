"""A place where Pi looks for packages: its settings, lockfile, links and history."""
