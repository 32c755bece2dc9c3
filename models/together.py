"""Lets the threads of a burst share one trip to the database, which costs the same for many rows.

A thread that comes alone goes at once. Those that come meanwhile go together, next. So nobody is
answered from a trip that began before they asked.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Together(Generic[Asked, Answer]):
    def __init__(self, trip: Callable[[Sequence[Asked]], Sequence[Answer]]) -> None:
        self._trip = trip
        self._boarding = Lock()
        self._travelling = Lock()
        self._party: list[Asked] = []
        self._answers: Future[Sequence[Answer]] = Future()

    def __call__(self, asked: Asked) -> Answer:
        """When the trip fails, it raises for the whole party."""
        with self._boarding:
            seat, answers = len(self._party), self._answers
            self._party.append(asked)
        if seat == 0:
            self._lead(answers)
        return answers.result()[seat]

    def _lead(self, answers: Future[Sequence[Answer]]) -> None:
        with self._travelling:
            with self._boarding:
                party, self._party, self._answers = self._party, [], Future()
            try:
                answers.set_result(self._trip(party))
            except BaseException as error:
                answers.set_exception(error)
