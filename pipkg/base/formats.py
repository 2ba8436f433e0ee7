"""Reading JSON and TOML that people edit or strangers supply."""

import json
import re
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec

from pipkg.base.errors import PipkgError, TooLarge

T = TypeVar("T")

MAX_TEXT_BYTES = 8 * 1024**2
_ESCAPES = rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
_MEND = "Correct it and try again."


class MergeConflict(PipkgError):
    pass


def decode(data: bytes, label: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        message = f"{label} is not UTF-8 text (byte {error.start})"
        raise PipkgError(message, "Save it as UTF-8.") from None


def read_bytes(path: Path) -> bytes | None:
    """A small file's content, or None if it is absent."""
    if not path.exists():
        return None
    if not path.is_file():
        raise PipkgError(f"{path} is not a regular file", "Move it away.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise TooLarge(f"{path} is larger than 8 MB", "Check that it is the right file.")
    return path.read_bytes()


def read_text(path: Path) -> str | None:
    data = read_bytes(path)
    return None if data is None else decode(data, str(path))


def parse_json(text: str, label: str) -> Any:
    """Parse as strictly as JavaScript does."""
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        _refuse_conflict(text, label)
        where = f"line {error.lineno}, column {error.colno}"
        hint = "Correct it and try again; JSON allows no comments or trailing commas."
        raise PipkgError(f"{label} is not valid JSON: {error.msg} at {where}", hint) from None
    except RecursionError:
        raise PipkgError(f"{label} is nested too deeply", _MEND) from None
    except ValueError as error:
        raise PipkgError(f"{label} is not valid JSON: {error}", _MEND) from None


def read_object(path: Path) -> dict[str, Any]:
    """Someone else's JSON file, which counts as empty if it cannot be read."""
    try:
        data = parse_json(read_text(path) or "{}", str(path))
    except (PipkgError, OSError):
        return {}
    return data if isinstance(data, dict) else {}


def decode_reply(data: bytes | msgspec.Raw, model: type[T]) -> T:
    """A server's JSON. Raises ValueError or RecursionError, for the caller to put in words."""
    if isinstance(data, bytes):
        data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        return msgspec.json.decode(data, type=model)
    except msgspec.DecodeError:
        # JavaScript can write half a character, for which msgspec refuses the whole document.
        whole = re.sub(_ESCAPES, lambda escape: escape[1] or rb"\ufffd", bytes(data))
        return msgspec.json.decode(whole, type=model)


def parse_toml(text: str, label: str) -> dict[str, Any]:
    import tomllib

    # tomllib needs quadratic time and memory for a key with very many dots.
    if any(line.count(".") > 200 for line in text.split("\n")):
        raise PipkgError(f"{label} is nested too deeply", _MEND)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise PipkgError(f"{label} is nested too deeply", _MEND) from None
    except ValueError as error:
        _refuse_conflict(text, label)
        raise PipkgError(f"{label} is not valid TOML: {error}", _MEND) from None


def convert(value: object, model: type[T], label: str, hint: str = _MEND) -> T:
    try:
        return msgspec.convert(value, model)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise PipkgError(f"{label} is not valid: {error}", hint) from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _refuse_conflict(text: str, label: str) -> None:
    if marker := re.search(r"^(<{7}|={7}|>{7})(\s|$)", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise MergeConflict(
            f"{label} has merge-conflict markers at line {line}", "Resolve the conflict first."
        )
