from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def names(each: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in each)


def one_line(text: str) -> str:
    return " ".join(text.split())
