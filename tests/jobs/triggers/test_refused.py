from jobs.triggers import refused
from models.event import Event, Verdict


def test_a_flood_of_refusals_is_capped_and_later_ones_replace_the_oldest(
    listen, client, runwell, stored, monkeypatch
):
    monkeypatch.setattr(refused, "KEPT_REFUSALS", 3)
    hook = listen(provider="github", secret="hush")
    assert {client.post(hook).status_code for _ in range(10)} == {401}
    flood = [event.id for event in stored(Event)]
    runwell.travel(minutes=11)
    client.post(hook)
    later = [event.id for event in stored(Event)]
    assert len(flood) == len(later) == len(stored(Verdict)) == 3
    assert later[:2] == flood[1:]
