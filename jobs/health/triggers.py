"""The cards of everything that fetches input, each named by what it is."""

from dataclasses import replace

from jobs.health.cards import Card, mailbox_cards, poller_cards


def trigger_cards(organisation_id: int) -> list[Card]:
    return [
        replace(card, name=f"{what} {card.name}")
        for what, cards_of in (("mailbox", mailbox_cards), ("poller", poller_cards))
        for card in cards_of(organisation_id)
    ]
