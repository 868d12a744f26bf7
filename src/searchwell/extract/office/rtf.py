"""Mends an RTF file: hidden and deleted text goes, and raised text and symbols are marked."""

import re
from typing import NamedTuple

from searchwell.extract.office.characters import in_font, shifted
from searchwell.extract.office.package import Prepared

_TOKEN = re.compile(
    r"\\u(?P<code>-?\d{1,5}) ?(?:\\'[0-9a-fA-F]{2}|\?)?"
    r"|\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,9})? ?"
    r"|\\'(?P<byte>[0-9a-fA-F]{2})|(?P<text>[^\\{}\r\n]+|\\[\\{}~_])|(?s:\\?.)"
)
_FONT = re.compile(r"\\f(\d{1,9})\\[^;]{0,200}?[ }](Symbol|Wingdings(?: 2)?)[;{]")
_RISES = {"super": 1, "sub": -1, "nosupersub": 0}
_NOT_TEXT = ("fonttbl", "stylesheet", "colortbl", "listtable", "pict", "objdata", "fldinst", "info")


class _State(NamedTuple):
    hidden: frozenset[str] = frozenset()  # the control words that hide it
    rise: int = 0
    font: str = ""
    is_text: bool = True


def prepare(body: bytes) -> Prepared:
    source = body.decode("latin-1")
    fonts, states, parts = dict(_FONT.findall(source)), [_State()], list[str]()
    for token in _TOKEN.finditer(source):
        state, written = states[-1], token[0]
        if written == "{":
            states.append(state)
        elif written == "}":
            del states[max(1, len(states) - 1) :]
        elif token["word"]:
            states[-1] = _after(state, token["word"], token["value"], fonts)
        elif token.lastgroup and state.is_text:
            written = "{}" if state.hidden else _marked(token, state)
        parts.append(written)
    notes = ["page headers and footers are not read"]
    return Prepared("".join(parts).encode("latin-1"), notes=notes)


def _after(state: _State, word: str, value: str | None, fonts: dict[str, str]) -> _State:
    if word in ("v", "deleted"):
        hidden = state.hidden - {word} if value == "0" else state.hidden | {word}
        return state._replace(hidden=hidden)
    if word in _RISES:
        return state._replace(rise=_RISES[word])
    if word == "f":
        return state._replace(font=fonts.get(value or "", ""))
    if word == "plain":
        return _State(is_text=state.is_text)
    return state._replace(is_text=False) if word in _NOT_TEXT else state


def _marked(token: re.Match[str], state: _State) -> str:
    written = token[0]
    if state.font and not written.startswith("\\\\"):
        code = int(token["code"]) & 0xFFFF if token["code"] else int(token["byte"] or "0", 16)
        written = _escaped(in_font(token["text"] or chr(code), state.font))
    if not state.rise:
        return written
    opening, closing = shifted(" ", state.rise).split(" ")
    return _escaped(opening) + written + _escaped(closing)


def _escaped(text: str) -> str:
    return "{\\uc0" + "".join(f"\\u{ord(each)} " for each in text) + "}"
