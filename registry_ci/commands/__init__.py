"""A module for each command: `configure` adds its options, and `run` gives its exit status."""
