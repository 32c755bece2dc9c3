from jobs.engine.commit import commit
from jobs.engine.execute import begin
from jobs.engine.inputs import load_inputs
from jobs.engine.turns import Turns
from jobs.engine.waiting.delivery import deliver_notices


class Hand:
    """A worker moved one step at a time, so that a test can force any order of events."""

    def __init__(self):
        self._turns = Turns()

    def claim(self, room=100):
        return self.commit([], room)

    def commit(self, results, room=100):
        while deliver_notices():
            pass
        claims = commit(results, room, self._turns)
        load_inputs(claims)
        return claims

    def finish(self, *claims, room=100):
        return self.commit([begin(claim) for claim in claims], room)
