"""Cues as a model would write them."""


def enter(who, look=None):
    return {"cue": "enter", "who": who, "look": look or f"a {who}"}


def cue(name, who=None, /, **fields):
    return {"cue": name, **({"who": who} if who else {}), **fields}


def prompts(frame):
    return [(entry.id, entry.prompt) for entry in frame.book.characters]
