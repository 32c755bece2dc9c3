from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from models.together import Together
from tests.support.servers import eventually


def test_those_who_ask_during_a_trip_share_the_next_and_its_failure():
    parties, returning = [], Event()

    def trip(party):
        parties.append(sorted(party))
        returning.wait(10)
        return [10 // each for each in party]

    together = Together(trip)
    with ThreadPoolExecutor(3) as pool:
        alone = pool.submit(together, 5)
        eventually(lambda: parties)
        later = [pool.submit(together, each) for each in (0, 2)]
        eventually(lambda: len(together._party) == 2)
        returning.set()

    assert (alone.result(), parties) == (2, [[5], [0, 2]])
    for each in later:
        with pytest.raises(ZeroDivisionError):
            each.result()
    assert together(1) == 10
