"""Find the data in a model's reply, whether it is JSON or a list of tuples. Every pattern here takes linear time."""

import json
import re
from typing import Any

import json_repair

from theatergen.book.model import MAX_TEXT
from theatergen.errors import BookError

# Far beyond any book, and they bound the repairer's time, which grows faster than its input.
DEEPEST, MOST_TOKENS = 12, 3000
# One character for one, so that a position in the plain text is the same in the original.
_PUNCTUATION = str.maketrans("“”„＂‘’＇，、：；（）［］【】｛｝．－", '""""' + "'''" + ",,:;()[][]{}.-")
_OBJECT = re.compile(r"""\{\s*+(?://|["']?+\w[\w -]{0,60}+["']?+\s*+:)""")
_TOKEN = re.compile(
    r"""(?P<skip>//[^\n]*+)|(?P<fence>```)"""
    r"""|"(?P<double>(?:[^"\\\n]|\\.?|"(?=\w| ++[^\W\d]))*+)(?P<shut>")?"""
    r"""|'(?P<single>(?:[^'\\\n]|\\.?|'(?=\w| ++[^\W\d]))*+)(?P<closed>')?"""
    r"""|[][{}(),:]|[^][{}(),:"\s]++"""
)
_COLON = re.compile(r"\s*+:")
_NUMBER = r"""\s*+["']?+[-+.\w]++["']?+\s*+"""
# No JSON repairer reads tuples in prose, or a quoted prompt that holds an apostrophe.
_OPENING = re.compile(r"""[(\[]\s*+["']""")
_BARE_OPENING = re.compile(r"[(\[](?![^()\[\]]*+[)\]])")  # and not the aside in (a dog (small), [...])
_BOX_AND_ID = re.compile(
    rf"""(?:["']\s*+,?+\s*+[(\[]|,\s*+[(\[](?=\s*+[-.\d]))((?:{_NUMBER},){{3}}{_NUMBER}),?+\s*+[)\]]"""
    r"""(?:[ \t]*+,\s*+["']?+([\w.]++)(?![\w ]*+["']?+:)["']?+)?(\s*+,?+\s*+[)\]])?"""
)
# What is left of a character that could not be read, once each whole one has been replaced by NUL.
_REMNANT = re.compile(
    r"""(?m)(?:^|[\[(,\0])[ \t]*+[(\[]\s*+["']"""  # in a list
    r"""|(?:\[|\0\s*+,)\s*+\(|\0\s*+,\s*+\["""  # in a list, without quotes
    r"""|[(\[]\s*+["'][^\[\]()\n]*+(?![)\]])"""  # never closed
    r"""|,\s*+[(\[]\s*+-?[\d.]++\s*+,"""  # a box without a prompt
    r"""|(?:[(\[]|\0\s*+,)\s*+\Z"""  # more was to come
)
_LABEL = re.compile(r"""(?i)\b(background|negative|style|size)(?:[ _]prompts?)?[*"'> ]{0,8}+:[* ]*+""")
_CUT_OFF = "The text is cut off in the middle of a character, or one is malformed"


def without_thinking(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0]


def read_json(text: str) -> Any:
    """The first object in a reply, past any thinking, fences and prose."""
    text = without_thinking(text)
    plain = text.translate(_PUNCTUATION)
    start = found.start() if (found := _OBJECT.search(plain)) else plain.find("{")
    if start < 0:
        raise BookError("There is no JSON object in the text.")
    return _json_at(text, start)[0]


def parse(text: str) -> Any:
    """A book's fields, as the text names them."""
    if len(text) > MAX_TEXT:
        raise BookError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
    text = without_thinking(text).replace("\0", " ")
    plain = text.translate(_PUNCTUATION)
    if not (found := _OBJECT.search(plain)):
        return _tuples(text, plain)
    before = plain[: found.start()].rstrip()
    if not before.endswith("["):
        return _json_at(text, found.start())[0]
    rows, end = _json_at(text, len(before) - 1)
    if len(rows) == 1 and isinstance(rows[0], dict) and {"characters", "objects"} & set(rows[0]):
        return rows[0]
    return _labelled(f"{before}\n{plain[end:]}") | {"characters": rows}


def _json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts here, and where it ends."""
    try:
        return json.JSONDecoder().raw_decode(text, start)
    except ValueError, RecursionError:
        tidied, end = _tidy(text, start)
    try:
        value = json_repair.loads(tidied)
    except ValueError, RecursionError:
        value = None
    if not isinstance(value, dict if tidied[0] == "{" else list):
        raise BookError(f"The JSON is too broken to read: {text[start : start + 40]!r}.")
    return value, end


def _tidy(text: str, start: int) -> tuple[str, int]:
    """One value with plain quotes and matched brackets. The repairer would also complete a cut-off one, in silence."""
    plain, pieces, owed, end, whole = text.translate(_PUNCTUATION), list[str](), list[str](), start, False
    for token in _TOKEN.finditer(plain, start):
        if token["fence"]:
            break
        if token["skip"]:
            continue
        piece, end = token[0].translate({ord("("): "[", ord(")"): "]"}), token.end()
        if quoted := next((name for name in ("double", "single") if token[name] is not None), None):
            piece = _quoted(text[token.start(quoted) : token.end(quoted)])
            if _COLON.match(plain, end) and "}" in owed and owed[-1] != "}":  # a key, so its list was left open
                comma = [pieces.pop()] if pieces[-1] == "," else []
                pieces += [*_close(owed, "}", keep=True), *comma]
        whole = piece in ("]", "}") or bool(pieces[-1:] == [":"] and (token["shut"] or token["closed"]))
        if piece in ("[", "{"):
            owed.append("]" if piece == "[" else "}")
        pieces += _close(owed, piece) if piece in ("]", "}") else [piece]
        if not owed:
            return " ".join(pieces), end
        if len(owed) > DEEPEST or len(pieces) > MOST_TOKENS:
            raise BookError("The JSON is malformed, and too long or too deeply nested to repair.")
    # Unclosed brackets are forgiven only after something whole, with no character still open.
    if not whole or owed not in (["}"], ["]"], ["}", "]"]):
        raise BookError(f"{_CUT_OFF}: it ends with {text[start:end][-40:]!r}.")
    return " ".join([*pieces, *reversed(owed)]), end


def _close(owed: list[str], bracket: str, keep: bool = False) -> list[str]:
    """Pop the closing brackets up to the innermost `bracket`, and that too unless it is to be kept."""
    if bracket not in owed:
        return []
    depth = len(owed) - owed[::-1].index(bracket) - (not keep)
    closed, owed[depth:] = owed[depth:][::-1], []
    return closed


def _quoted(content: str) -> str:
    escaped = re.sub(r"""\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])|\\'|["\\]""", _escape, content)
    return json.dumps(json.loads(f'"{escaped}"', strict=False), ensure_ascii=False)


def _escape(found: re.Match[str]) -> str:
    return {"\\'": "'", '"': '\\"', "\\": "\\\\"}.get(found[0], found[0])


def _tuples(text: str, plain: str) -> dict[str, Any]:
    """The paper's (prompt, box, id) and LMD's (prompt, box), with the lines that label the scenery."""
    rows, rest, end = [], "", 0
    for tail in _BOX_AND_ID.finditer(plain):
        line = max(end, plain.rfind("\n", end, tail.start()))
        openings = [*(_BARE_OPENING if tail[0][0] == "," else _OPENING).finditer(plain, end, tail.start())]
        if not openings or openings[-1].end() < line:
            raise BookError(f"{_CUT_OFF}: {plain[line : tail.end()][-60:].strip()!r}.")
        prompt = text[openings[-1].end() : tail.start()].strip().replace("\\'", "'").replace('\\"', '"')
        if not tail[3] and not plain[tail.end() :].strip(", \n`\"'"):
            raise BookError(f"{_CUT_OFF}: {prompt[:60]!r}.")
        rows.append((prompt, tail[1].split(","), tail[2]))
        rest, end = f"{rest}{plain[end : openings[-1].start()]}\0", tail.end()
    rest += plain[end:]
    if remnant := _REMNANT.search(rest):
        raise BookError(f"{_CUT_OFF}: {rest[remnant.start() :][:40].replace(chr(0), '').strip()!r}.")
    return _labelled(rest) | ({"characters": rows} if rows or re.search(r"\[\s*+]", rest) else {})


def _labelled(text: str) -> dict[str, Any]:
    fields, pieces = {}, _LABEL.split(text)
    for label, value in zip((label.lower() for label in pieces[1::2]), pieces[2::2], strict=True):
        # Only a background is never left empty, so only its value may be on the next line.
        line = (value.removeprefix("\n") if label == "background" else value).split("\n")[0]
        line = re.split(r"""(?i)\0|\b(?:objects|characters)[*"'>]{0,2}:""", line)[0].strip(" \r\t`*,\"'[]<")
        if label != "size" or re.match(r"\(?\d", line):
            fields[label] = line
    return fields
