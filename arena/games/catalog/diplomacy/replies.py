"""Reads a free-text move: all of a phase's orders, or all of a round's messages."""

import re

from arena.games.catalog.diplomacy.board import POWERS
from arena.games.catalog.diplomacy.knowledge import Knowledge
from arena.games.catalog.diplomacy.orders import WAIVE, Order, spellings
from arena.games.catalog.diplomacy.position import ADJUSTMENTS
from arena.games.speech import quote

MESSAGE_LIMIT = 400
NOTHING = "pass"
ADDRESSED = re.compile(r"to (\w+) ?:(.*)", re.IGNORECASE)
ADDRESS = re.compile(rf"\b(?:{'|'.join(POWERS)}) ?:", re.IGNORECASE)
DASH = re.compile(r"->|[\u2013\u2014\u2192]")


class Refusal(ValueError):
    """Its text tells the player what is wrong."""


def read_orders(known: Knowledge, reply: str) -> tuple[Order, ...]:
    """Only the orders that are written, which may be fewer than are due."""
    position, seat = known.position, known.seat
    options = tuple({order: None for each in position.options[seat].values() for order in each})
    legal = {_squeezed(form): order for form, order in spellings(options).items()}
    parts = [] if _is_nothing(reply) else re.split("[;,]", reply.rstrip("."))
    orders: list[Order] = []
    for part in filter(None, map(str.strip, parts)):
        if (order := legal.get(_squeezed(part))) is None:
            raise Refusal(f"{quote(part[:40])} is not one of your legal orders.")
        if order != WAIVE and any(order.place == earlier.place for earlier in orders):
            raise Refusal(f"There are two orders for {order.place}.")
        orders.append(order)
    due = position.orders_due[seat]
    if position.stage == ADJUSTMENTS and position.surplus(seat) < 0 and len(orders) != due:
        raise Refusal(f"You must disband exactly {due}.")
    if len(orders) > due:
        raise Refusal(f"You may build at most {due}.")
    return tuple(orders)


def read_messages(known: Knowledge, reply: str) -> dict[int, str]:
    """By recipient. Whatever is in doubt is refused, since a guess could misdeliver a secret."""
    recipients = {POWERS[seat].casefold(): seat for seat in known.recipients}
    messages: dict[int, str] = {}
    for part in [] if _is_nothing(reply) else filter(None, map(str.strip, reply.split("|"))):
        if not (addressed := ADDRESSED.fullmatch(part)):
            raise Refusal(f'Begin each message with "to POWER:", or reply "{NOTHING}".')
        if (recipient := recipients.get(addressed[1].casefold())) is None:
            raise Refusal(f"You can write to {', '.join(POWERS[s] for s in known.recipients)}.")
        words = addressed[2].strip()
        if address := ADDRESS.search(words):
            raise Refusal(
                f"The message to {POWERS[recipient]} has {quote(address[0])} in it. If another "
                'message begins there, put "|" before it; if not, leave out the colon.'
            )
        if recipient in messages:
            raise Refusal(f"There are two messages to {POWERS[recipient]}.")
        if len(words) > MESSAGE_LIMIT:
            raise Refusal(f"The message to {POWERS[recipient]} is over {MESSAGE_LIMIT} characters.")
        messages[recipient] = words
    return messages


def _is_nothing(reply: str) -> bool:
    return reply.casefold().rstrip(".") in (NOTHING, "")


def _squeezed(order: str) -> str:
    return DASH.sub("-", order).replace(" ", "").upper()
