"""The cards of everything that fetches input, each named by what it is."""

from dataclasses import replace

from jobs.health.cards import Card, mailbox_cards


def trigger_cards(organisation_id: int) -> list[Card]:
    return [replace(card, name=f"mailbox {card.name}") for card in mailbox_cards(organisation_id)]
