"""What authors do: start, pack, verify and publish a package."""
