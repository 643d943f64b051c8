"""Any Python string in any ledger. PostgreSQL holds no NUL, and neither database holds a lone surrogate."""

import json
import re

from sqlalchemy import Dialect, Text, TypeDecorator

MARK = "\uffff"  # a noncharacter, which Unicode sets aside for such uses
_STAND_INS = {"\0": "0", MARK: "1", **{chr(0xD800 + k): chr(0xE000 + k) for k in range(0x800)}}
_ORIGINALS = {stand_in: original for original, stand_in in _STAND_INS.items()}


def escaped(text: str) -> str:
    return re.sub("[\0\ud800-\udfff\uffff]", lambda found: MARK + _STAND_INS[found[0]], text)


def unescaped(text: str) -> str:
    return re.sub("\uffff([01\ue000-\ue7ff])", lambda found: _ORIGINALS[found[1]], text)


def dump_json(value: object) -> str:
    """Its strings are escaped as `Words` are, so a query may compare the two."""
    text = escaped(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    return re.sub(r"(\\\\)|\\u0000", lambda found: found[1] or escaped("\0"), text)


def load_json(text: str | bytes) -> object:
    return json.loads(unescaped(text if isinstance(text, str) else text.decode()), strict=False)


class Words(TypeDecorator[str]):
    """A column of text that comes from a user or a model."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and escaped(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and unescaped(value)
