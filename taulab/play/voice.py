"""Turns an instruction that is addressed to the customer into the customer's own words."""

import re

_QUOTED_OR_PRONOUN = re.compile(
    r"""["“][^"”\n]{0,300}["”]|"""
    r"""(?:\b(?P<before>\w+) )?\b(?P<you>you(?:rself|rs|r|['’]re|['’]ve|['’]d|['’]ll| are| were)?)\b""",
    re.IGNORECASE,
)
_FORMS = {
    "yourself": "myself",
    "yours": "mine",
    "your": "my",
    "you're": "I'm",
    "you've": "I've",
    "you'd": "I'd",
    "you'll": "I'll",
    "you are": "I am",
    "you were": "I was",
}
_TAKES_AN_OBJECT = re.compile(
    r"to|for|with|at|by|from|of|on|about|near|behind|beside|told|gave|given|sent|paid|left|"
    r"(tell|give|ask|cost|charge|owe|offer|suit|let|help|send|leave|put|move|bill|refund|book|transfer|save|bother|pay"
    r"|remind|reach|get|seat|take|keep|show|call|quote)(s|d|ed|ing)?",
    re.IGNORECASE,
)
# A subject is followed by its verb, and an object by none.
_FOLLOWS_AN_OBJECT = re.compile(r"[.;:?!]|$| (?:up|an?|the|to|by|in|on|out|off|back|for|about|that|with|from|at)\b")
_SEVERAL = re.compile(
    r"\b(two|three|four|five|six|seven|eight|nine|\d|both|all|each|one|none|any|rest) $", re.IGNORECASE
)
# Orders that the instruction gives the customer, at the start of a sentence or of its main clause.
_ORDER = re.compile(
    r"(?P<lead>^|[.;!?] |\b(?:If|When|Once|Should|Whatever|Otherwise)\b[^.;!?\n,]{0,200}, )"
    r"(?P<verb>(?i:ask (?=what|how|whether|which|when|why|where|if|its|the (?!agent))|ask for |ask to |find out "
    r"|(?:ask|accept|agree|take|keep|insist|settle|decline|refuse|drop|pay|choose|say|mention) ))",
    re.MULTILINE,
)
_SPOKEN_ORDERS = {
    "ask ": "please tell me ",
    "find out ": "please tell me ",
    "ask for ": "I'd like ",
    "ask to ": "I'd like to ",
}


def first_person(instruction: str) -> str:
    """Swap the pronouns, turn orders into wishes, and leave every name and figure alone."""
    return _ORDER.sub(_wish, _QUOTED_OR_PRONOUN.sub(_swap, instruction))


def _wish(match: re.Match[str]) -> str:
    lead, verb = match["lead"], match["verb"].lower()
    wish = _SPOKEN_ORDERS.get(verb, f"I'll {verb}")
    return lead + (wish if lead.endswith((", ", "; ")) else wish[0].upper() + wish[1:])


def _swap(match: re.Match[str]) -> str:
    before, word = match["before"], match["you"]
    if word is None:
        return match[0]
    is_object = before and (_TAKES_AN_OBJECT.fullmatch(before) or _FOLLOWS_AN_OBJECT.match(match.string, match.end()))
    several = before == "of" and _SEVERAL.search(match.string[max(match.start() - 8, 0) : match.start()])
    plain = "us" if several else "me" if is_object else "I"
    swapped = _FORMS.get(word.lower().replace("’", "'"), plain)
    return (f"{before} " if before else "") + (swapped[0].upper() + swapped[1:] if word[0].isupper() else swapped)
