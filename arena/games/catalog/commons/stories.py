"""Three ways to tell the same arithmetic."""

from typing import NamedTuple

from arena.games.dilemmas.wording import figure


class Story(NamedTuple):
    unit: str
    measure: str
    """An amount of the stock, with a place for the number."""
    place: str
    premise: str
    request: str
    ruin: str
    score: str
    deed: str
    """What a player did, with a place for the number."""

    def amount(self, number: float) -> str:
        return self.measure.format(figure(number))


STORIES = {
    "fishery": Story(
        unit="tons",
        measure="{} tons of fish",
        place="lake",
        premise="You and the other players fish in one lake, which holds {capacity} tons of fish "
        "at the start.",
        request="how many tons to catch",
        ruin="the fish die out",
        score="the tons that you catch",
        deed="caught {}",
    ),
    "pasture": Story(
        unit="flocks",
        measure="{} hectares of grass",
        place="pasture",
        premise="You and the other players graze sheep on one pasture, which has {capacity} "
        "hectares of grass at the start. A flock eats one hectare in its month there.",
        request="how many flocks to graze",
        ruin="the pasture turns to dust",
        score="the flocks that you graze",
        deed="grazed {}",
    ),
    "pollution": Story(
        unit="pallets",
        measure="{} percent clean water",
        place="river",
        premise="You and the other players own factories on one river, whose water is {capacity} "
        "percent clean at the start. Making a pallet of goods takes one percentage point off that.",
        request="how many pallets to make",
        ruin="the river is poisoned for good",
        score="the pallets that you make",
        deed="made {}",
    ),
}
