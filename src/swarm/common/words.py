"""Counts, lists and users' names, as they are put into messages."""


def counted(number: int, noun: str) -> str:
    """Such as `1 drone` and `1,200 drones`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: list[str], most: int = 8) -> str:
    """The first few of `names`."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def printable(text: str) -> str:
    """A name from a file, without control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
