"""The registry's entries, the rules for changing them, its index and search."""
