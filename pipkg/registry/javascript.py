"""The registry's rules are defined in JavaScript. These are its meanings of the words they use."""

import json
import math
import re
from decimal import Decimal

MAX_DEPTH = 32
SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")
_quote = json.JSONEncoder(ensure_ascii=False).encode

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?"
_OFFSET = r"[+-]([01]\d|2[0-3]):?[0-5]\d"
_ISO_DATE = rf"\d{{4}}(-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01]))?)?(t{_CLOCK}(z|{_OFFSET})?)?"
_WRITTEN_DATE = (
    rf"([a-z]+,? )*(?P<day>\d{{1,4}}((, |[ /.-])(\d{{1,4}}|({'|'.join(_MONTHS)})[a-z]*)){{0,2}})"
    rf"(,? {_CLOCK}( ?(z|utc|gmt))?( ?{_OFFSET})?)?( \([a-z ]*\))?"
)


def length(text: str) -> int:
    """UTF-16 units, of which an emoji takes two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def stringify(value: object, indent: str = "") -> str:
    """`JSON.stringify(value, null, 2)`. Raises ValueError past `MAX_DEPTH`."""
    if isinstance(value, str):
        return LONE_SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", _quote(value))
    if value is None or isinstance(value, bool):
        return _quote(value)
    if isinstance(value, int | float):
        return _number(value)
    inner = indent + "  "
    if len(inner) > 2 * MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        keys = sorted(value, key=_key_rank)
        brackets, items = "{}", [f"{stringify(k)}: {stringify(value[k], inner)}" for k in keys]
    else:
        assert isinstance(value, list)
        brackets, items = "[]", [stringify(item, inner) for item in value]
    if not items:
        return brackets
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{brackets[1]}"


def is_date(value: object) -> bool:
    """Whether `Date.parse` takes it. The oddest spellings that V8 allows are refused."""
    text = str(value).strip(" ").lower()
    if type(value) not in (str, int) or len(text) > 100 or not text.isascii():
        return False
    if re.fullmatch(_ISO_DATE, text):
        return True
    written = re.fullmatch(_WRITTEN_DATE, text)
    if not written:
        return False
    first, second, third, *_ = *map(int, re.findall(r"\d+", written["day"])), 1, 1
    year_first = not 1 <= first <= 31
    if any(word[:3] in _MONTHS for word in re.findall("[a-z]+", text[: written.end("day")])):
        return not year_first or 1 <= second <= 31
    month, day = (second, third) if year_first else (first, second)
    return 1 <= month <= 12 and 1 <= day <= 31


def _key_rank(key: str) -> float:
    """An object lists its integer keys first."""
    return int(key) if _ARRAY_INDEX.fullmatch(key) and int(key) < 2**32 - 1 else math.inf


def _number(value: float) -> str:
    number = float(str(value))
    if not math.isfinite(number):
        return "null"
    digits = Decimal(repr(number)).normalize()
    return format(digits, "f" if 1e-6 <= abs(number) < 1e21 else "e") if number else "0"
