"""A package as plain files: its digest, resources, rules and source scan."""
