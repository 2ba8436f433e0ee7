"""From source text to a pin, and from a pin to a tree."""
