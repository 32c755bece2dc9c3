from datetime import datetime
from decimal import Decimal

import pytest

from jobs.flow.expressions import read_moment


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-13T14:00:00Z",
        "2024-03-13 15:00",
        "2024-03-13t09:00:00.000-0500",
        "20240313T140000Z",
        "2024-03-13 14:00:00 UTC",
        "2024-03-13 16:00:00 +0200",
        "Wed, 13 Mar 2024 14:00:00 -0000",
        "13 Mar 2024 09:00 EST",
        1710338400,
        "1710338400",
        Decimal("1710338400.0"),
        1710338400000,
        "March 13th, 2024 at 3 PM",
        "mercredi 13 mars 2024 à 15h",
        "13/03/2024 15:00",
        "3/13/2024 3:00pm",
        " 2024/03/13\xa015:00 ",
        "13-Mar-2024 15:00",
    ],
)
def test_every_clear_spelling_gives_the_same_instant(value):
    assert read_moment(value, "Europe/Paris") == datetime.fromisoformat("2024-03-13T14:00Z")


def test_a_day_alone_starts_at_local_midnight():
    assert read_moment("1er février 2024", "Asia/Tokyo").isoformat() == "2024-02-01T00:00:00+09:00"


@pytest.mark.parametrize("value", ["01/02/2024", "1.2.2024 09:00"])
def test_an_ambiguous_day_is_refused(value):
    with pytest.raises(ValueError, match="day or the month first"):
        read_moment(value, "UTC")


@pytest.mark.parametrize(
    "value",
    [
        "",
        "soon",
        "2024",
        "March 2024",
        "13/03/24",
        "2024-02-30",
        "2024-03-13 25:00",
        "13 Mar 2024 09:00 IST",
        20240313,
        10**30,
        True,
        None,
        [],
        "0001-01-01T00:00+14:00",
    ],
)
def test_what_is_not_a_date_is_refused(value):
    with pytest.raises(ValueError, match=r"Cannot read|may be a day|calendar"):
        read_moment(value, "UTC")
