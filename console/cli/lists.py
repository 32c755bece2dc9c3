"""Prints lists: whole, a row to a line, with tabs between the columns."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TypeVar

import click

from models.paging import MAX_LIMIT, Page

Row = TypeVar("Row")


def every(page_after: Callable[..., Page[Row]]) -> Iterator[Row]:
    cursor = None
    while True:
        page = page_after(cursor=cursor, limit=MAX_LIMIT)
        yield from page.items
        if (cursor := page.next) is None:
            return


def echo_row(*columns: object) -> None:
    click.echo("\t".join(map(plain, columns)))


def plain(value: object) -> str:
    """Text from outside must neither steer the terminal nor break a row."""
    text = value.isoformat(timespec="seconds") if isinstance(value, datetime) else str(value)
    return "".join(each if each.isprintable() else " " for each in text)
