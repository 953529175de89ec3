"""Whether the number that ends a line with no line end is whole."""

import re


def judge_ending(row: str, earlier: list[str]) -> tuple[bool, bool]:
    """Whether the row's last number is surely whole, and whether it is plausibly so."""
    if not re.search(r"\d\.\d", row[-40:]):
        return False, False

    def wording(text: str) -> str:
        return re.sub(r"[^A-Za-z]+", "", re.sub(r"\de[-+]\d", "", text[-1000:]))

    def ending(text: str) -> str:
        return re.sub(r"\d", "0", text[-40:].rstrip(". ").rpartition(".")[2])

    words, wordings = wording(row), list(map(wording, earlier))
    alike = [ending(text) for text, own in zip(earlier, wordings, strict=True) if own == words]
    decimals = re.search(r"\d\.\d{1,8}(?:e[-+]\d\d)?[A-Za-z]*$", row[-40:])
    is_whole = bool(decimals) and len(alike) >= 2 and set(alike) == {ending(row)}
    is_whole |= _ends_as_its_namesakes(row[-1000:], earlier)
    begins_another = not alike and any(own.startswith(words) for own in wordings)
    as_long = not alike or any(len(text) <= len(ending(row)) for text in alike)
    as_long &= not any("e-" in text for text in alike)
    has_decimals = bool(re.search(r"\d\.\d\d+(?:e-\d\d|\.|m?s)?$", row[-40:]))
    is_cut = begins_another or (not alike and _ends_shorter_than_its_like(row[-1000:]))
    return is_whole, has_decimals and as_long and not is_cut


def _ends_as_its_namesakes(row: str, earlier: list[str]) -> bool:
    """Whether all numbers of its name are printed with as many decimals, three or more."""
    last = re.search(r"\b([A-Za-z]+)\W{1,3}\d+\.(\d{3,8})$", row)
    if last is None:
        return False
    text = "\n".join([*(line[-1000:] for line in earlier), row[: last.start()]])
    tails = re.findall(rf"\b{last[1]}\W{{1,3}}\d+\.([\w+-]+)", text)
    return len(tails) >= 2 and {re.sub(r"\d", "0", tail) for tail in tails} == {"0" * len(last[2])}


def _ends_shorter_than_its_like(row: str) -> bool:
    """As in `loss: 2.3070 - val_loss: 2.30`."""
    *others, (name, last) = re.findall(r"([A-Za-z]+)\W{1,3}\d+\.(\d{1,8})\b", row) or [("", "")]
    return row.endswith(last) and any(word == name and len(own) > len(last) for word, own in others)
