from tests.support.driver import chain, node


def test_held_inputs_are_listed_then_dismissed_or_started(command, runwell, client):
    runwell.publish(chain(trigger=node("trigger.webhook")))
    assert command("pause", "flow").stdout == "flow: paused\n"
    ids = [client.post(runwell.hook(), json={}).json["event_id"] for _ in range(3)]
    listed = command("held", "flow").stdout.splitlines()
    assert [int(line.split("\t")[0]) for line in listed] == ids[::-1]
    assert "Resume it first" in command("held", "flow", "--start").stderr
    assert "still held" in command("resume", "flow").stdout
    assert command("held", "flow", "--start", "--dismiss").exit_code == 2
    assert command("held", "flow", "--dismiss", ids[0]).stdout == "Dismissed: 1\n"
    assert command("held", "flow", "--start").stdout == "Started: 2\n"
    assert command("held", "flow").stdout == ""
