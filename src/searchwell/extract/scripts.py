"""Raised and lowered text, written so that 10^6 never reads as 106."""

_PLAIN_WHEN_RAISED = frozenset(("", "st", "nd", "rd", "th", "®", "™", "©", "°", "*", "†", "‡"))


def raised(text: str) -> str:
    return text if text.strip() in _PLAIN_WHEN_RAISED else _marked("^", text)


def lowered(text: str) -> str:
    return _marked("_", text) if text.strip() else text


def _marked(sign: str, text: str) -> str:
    core = text.strip()
    return text.replace(core, sign + (core if len(core) == 1 else f"{{{core}}}"), 1)
