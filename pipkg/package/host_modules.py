"""The modules that Pi hands to extensions, so that they need no copy."""

_PI_SCOPES = ("@earendil-works", "@mariozechner")
_PI_MODULES = (
    "pi-coding-agent",
    "pi-agent-core",
    "pi-tui",
    "pi-ai",
    "pi-ai/compat",
    "pi-ai/oauth",
    "pi-ai/providers/all",
    "pi-ai/models",
)
_TYPEBOX_MODULES = ("typebox", "typebox/compile", "typebox/value")


def package_of(specifier: str) -> str:
    """`@scope/name` for `@scope/name/sub`."""
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


PI_SPECIFIERS = frozenset(
    [f"{scope}/{module}" for scope in _PI_SCOPES for module in _PI_MODULES]
    + [prefix + module for prefix in ("", "@sinclair/") for module in _TYPEBOX_MODULES]
)
PI_PACKAGES = frozenset(map(package_of, PI_SPECIFIERS))
PI_ITSELF = tuple(f"{scope}/pi-coding-agent" for scope in _PI_SCOPES)
