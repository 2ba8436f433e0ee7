"""Times whole pipkg and Pi processes, in turn, against the same loopback servers."""
