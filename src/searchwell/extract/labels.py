"""The labels of a numbered list's items, which other text refers to them by."""

from string import ascii_lowercase

_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")


def list_label(family: str, number: int) -> str:
    """`family` is such as `decimal`, `lower_alpha` or `upper_roman`."""
    if family.endswith("alpha") and 0 < number <= 26 * 27:
        high, low = divmod(number - 1, 26)
        label = (ascii_lowercase[high - 1] if high else "") + ascii_lowercase[low]
    elif family.endswith("roman") and 0 < number < 100:
        label = _TENS[number // 10] + _UNITS[number % 10]
    else:
        label = str(number)
    return f"{label.upper() if family.startswith('upper') else label}."
