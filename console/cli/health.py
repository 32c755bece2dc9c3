"""The Health cards, for a terminal or a monitor."""

import sys
from dataclasses import replace

import click

from console.cli.access import as_member
from console.cli.lists import echo_row
from jobs.health import cards
from models.member import Member


@click.command()
@as_member
def health(member: Member) -> None:
    """Print the Health cards, and exit 1 if one is down."""
    report = cards.health(member)
    found = [
        *report.cards,
        *(replace(each.card, name=f"mailbox {each.card.name}") for each in report.mailboxes),
    ]
    for card in found:
        echo_row(card.name, card.status, card.summary, card.advice or "")
    if any(card.status is cards.Condition.DOWN for card in found):
        sys.exit(1)


COMMANDS = [health]
