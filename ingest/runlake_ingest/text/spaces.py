"""No-break spaces, which a browser or a chat leaves for plain ones."""

import re

# No writer puts one in an indent, beside another space, a setting's sign or a flag, or at an end.
_IN_LAYOUT = (
    r"""(?m)^-?\xa0|[ \t]\xa0|\xa0(?:[ \t\xa0=#\\]|--|$)|[,=]\xa0|--[\w.-]++\xa0"""
    r"""|(?:^[ \t-]*+[\w./-]++|["']):\xa0"""
)


def with_plain_spaces(text: str) -> str:
    """For settings. If none stands in the layout, those in the values are the user's own."""
    is_pasted = "\xa0" in text and re.search(_IN_LAYOUT, text)
    return text.replace("\xa0", " ") if is_pasted else text
