"""Fill the model-labelled templates in wordings/.

They come in three voices: `order` (a command, which "could you" may precede), `chat` and `told`.
[this|that] picks one, <part> picks from [parts], and {slot} is filled by the request.
A character is {a} in full, or perhaps a pronoun as {a:s} (subject), {a:o} (object) or {a:p} (possessive).
{k} is a bystander, who gets no cue, and {seer} the same as a subject. {also} is a clause about one, with its cue.
"""

import re
import tomllib
from pathlib import Path
from random import Random

from training.talk.situation import Situation, UnfitError
from training.talk.words import Someone, choose

Request = tuple[str, list[str]]

WORDINGS = {
    name: table
    for path in sorted(Path(__file__).with_name("wordings").glob("*.toml"))
    for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
_SLOT = re.compile(r"\{(\w+)(?::(\w+))?}")
PLURAL = "\0"
_PLURAL_VERBS = {"is": "are", "was": "were", "has": "have", "goes": "go", "doesn't": "don't", "isn't": "aren't"}


def word(s: Situation, key: str, /, *cues: str, **slots: object) -> Request:
    """One wording of `key` ("leave", or "region.left"), with `cues` and then those of the slots that it uses.

    A slot is text, a character, or a function from a form to a request. None rules out the wordings that use it.
    """
    table, _, row = key.partition(".")
    templates = WORDINGS[table].get(row or s.voice)
    if not templates:
        raise UnfitError
    for _ in range(30):
        template = _expand(s.rng, s.rng.choice(templates))
        if all(slots.get(name) is not None for name, _ in _SLOT.findall(template)):
            break
    else:
        raise UnfitError
    found = list(cues)

    # Slots fill from left to right, so that a pronoun follows what it stands for.
    def fill(match: re.Match[str]) -> str:
        value, form = slots[match[1]], match[2] or ""
        if isinstance(value, Someone):
            return s.mention(value, form) + PLURAL * (value.count > 1 and form in ("", "s"))
        if callable(value):
            value, more = value(form)
            found.extend(more)
        return str(value)

    text = re.sub(PLURAL + r"( +[\w']+)?", _agree, _SLOT.sub(fill, template))
    return " ".join(text.split()), sorted(found, key=lambda cue: cue.startswith("put "))


def _expand(rng: Random, template: str) -> str:
    return choose(rng, re.sub(r"<(\w+)>", lambda m: _expand(rng, rng.choice(WORDINGS["parts"][m[1]])), template))


def _agree(match: re.Match[str]) -> str:
    verb = (match[1] or "").strip()
    plain = re.sub(r"(?<=..[^su'])s$", "", re.sub(r"(?<=[cs]h)es$", "", re.sub(r"(?<=..)ies$", "y", verb)))
    return f" {_PLURAL_VERBS.get(verb, verb if verb in ('towards', 'this', 'his', 'its') else plain)}" if verb else ""


def verb(rng: Random, pose: str = "") -> tuple[str, dict[str, str]]:
    """The word for an action cue, and the forms of a verb that means it."""
    pose = pose or rng.choices(["sleeping", "running", "jumping", "standing", "other"], [3, 3, 3, 1.3, 3.5])[0]
    do, did, ing, *rest = rng.choice(WORDINGS["verbs"][pose]).split()
    does = re.sub(r"(?<=[^aeiou])y$", "ie", do) + ("es" if do.endswith(("o", "ch", "sh")) else "s")
    forms = {"do": do, "does": does, "did": did, "ing": ing}
    return ing if pose in ("other", "toward") else pose, {key: " ".join([form, *rest]) for key, form in forms.items()}
