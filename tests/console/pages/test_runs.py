import re
from html import unescape
from string import ascii_lowercase

from tests.support.driver import chain, loop, node, set_
from tests.support.remote import Reply

POLL = 'id="poll"'


def test_a_run_page_polls_until_the_run_ends(ada, runwell):
    runwell.publish(chain(set_(summary="All done.")))
    page = f"/runs/{runwell.start()}"
    queued = ada.live(page)
    assert queued.words.startswith("Waiting to be picked up.")
    assert POLL in queued.text
    runwell.work()
    ended = ada.live(page)
    assert re.match(r"Succeeded in .+?\. All done\.", ended.words)
    assert POLL not in ended.text
    assert "effects have been sent" not in ended.words


def test_a_failed_run_opens_with_the_step_and_the_cause(ada, runwell):
    run_id = runwell.run(chain(node("fail", {"message": "No receipt."}, label="Refuse")))
    assert ada.live(f"/runs/{run_id}").words.startswith("“Refuse” failed. No receipt.")
    for listing in ("/runs", "/workflows/flow/runs"):
        assert f"Run {run_id} No receipt." in ada.get(listing).words


def test_the_path_is_lit_and_each_step_that_did_not_run_says_why(ada, runwell):
    run_id = runwell.run("""
        name: Paths
        nodes:
          start: {type: trigger.manual, next: pick}
          pick: {type: if, with: {condition: 1 < 2}, next: {true: idle, false: other}}
          idle: {type: set, with: {values: {}}, disabled: true, next: maybe}
          maybe: {type: set, with: {values: {}}, only_when: 1 > 2}
          other: {type: set, with: {values: {}}}
    """)
    page = ada.get(f"/runs/{run_id}")
    assert re.findall(r'arrow lit.*data-target="(\w+)"', page.text) == ["pick", "idle", "maybe"]
    assert re.findall(r'arrow +dimmed.*data-target="(\w+)"', page.text) == ["other"]
    for said in ("Passed through (disabled)", "Left out by its condition", "Not on this run’s"):
        assert said in page.words


def test_retries_and_postponements_say_when_and_their_errors_stay(ada, runwell, remote):
    replies = Reply(500, json="Overheated"), Reply(429, headers={"Retry-After": "600"}), Reply()
    remote.answer("/", *replies)
    page = f"/runs/{runwell.run(chain(node('http', {'url': remote.url})))}"
    assert re.search(r"Attempt 2 starts in \d second", ada.get(page).words)
    runwell.travel(seconds=5)
    runwell.work()
    assert re.search(r"Postponed by a quota.* in \d+ minutes", ada.get(page).words)
    runwell.travel(minutes=15)
    runwell.work()
    ended = ada.get(page).words
    assert re.search("Attempt 1 failed .*Overheated", ended)
    for said in ("attempt 2", "Real — effects have been sent", "Real effect GET"):
        assert said in ended


def test_lists_filter_search_and_page(ada, runwell):
    fails_once = node("fail", only_when="trigger.input.n == 7")
    runwell.publish(chain(fails_once, title="Invoice {{ trigger.input.n }}"))
    runwell.start_many([{"n": number} for number in range(52)])
    runwell.work()

    def listed(path):
        return [int(n) for n in re.findall(r"Invoice (\d+)", ada.get(path).words)]

    assert listed("/runs?status=failed") == [7]
    assert listed("/runs?q=voice+51&kind=live") == [51]
    assert "No run matches" in ada.get("/workflows/flow/runs?kind=test").words
    older = unescape(re.search(r'href="(/runs\?[^"]*cursor[^"]+)"', ada.get("/runs").text)[1])
    assert listed(older) == [1, 0]
    assert POLL in ada.get("/runs").text
    assert POLL not in ada.get(older).text


def test_the_runs_tab_shows_the_run_and_the_step_in_its_address(ada, runwell):
    first = runwell.run(chain(set_(a=1), set_(b=2)))
    newest = runwell.start()
    assert f'data-address="/workflows/flow/runs?run={newest}"' in ada.get("/workflows/flow").text
    assert f"/runs/{first}/steps/n1" in ada.live(f"/workflows/flow/runs?run={first}&step=n1").text
    runwell.publish(chain(), "other")
    assert ada.get(f"/workflows/other/runs?run={first}").status_code == 404


def test_a_waiting_run_says_for_what_and_until_when_and_then_polls_slowly(ada, runwell):
    run_id = runwell.run(chain(node("wait", {"for": "7d", "signal": "paid:7"}, label="Grace")))
    page = ada.live(f"/runs/{run_id}")
    assert page.words.startswith("Waiting for the signal “paid:7”. At “Grace”. The wait ends in")
    assert "every 2s" in page.text
    runwell.travel(hours=1)
    assert "every 30s" in ada.live(f"/runs/{run_id}").text
    runwell.signal("paid:7", cancels=True)
    runwell.work()
    for path in (f"/runs/{run_id}", "/workflows/flow/runs"):
        assert "Cancelled by the signal “paid:7”. It stopped at “Grace”." in ada.get(path).words


def test_a_loop_counts_its_iterations_and_lists_them_by_status_and_page(ada, runwell):
    run_id = runwell.run(loop(node("fail", only_when="item == 'g'")), list(ascii_lowercase))
    page = ada.get(f"/runs/{run_id}")
    assert "26 iterations · 25 succeeded · 1 failed" in page.words
    assert "It ran in the iterations" in page.words
    assert "Not on this run’s path" not in page.words

    def listed(path):
        return re.findall(r"Index (\d+) (\w)\b", ada.get(path).words)

    assert len(listed(f"/runs/{run_id}")) == 20
    assert listed(unescape(re.search(r'href="([^"]+after=[^"]+)"', page.text)[1]))[0] == ("20", "u")
    for path in (f"/runs/{run_id}", "/workflows/flow/runs"):
        assert listed(f"{path}?step=each&iterations=failed") == [("6", "g")]


def test_an_iteration_shows_its_item_its_body_and_the_way_up(ada, runwell):
    run_id = runwell.run(loop(set_(a=1), after=set_(b=2)), [{"number": "INV-7"}])
    (iteration,) = runwell.children(run_id)
    assert "Index 0 number: INV-7" in ada.get(f"/runs/{run_id}").words
    page = ada.get(f"/runs/{iteration.id}")
    assert f"The iteration at index 0 of “each” in run {run_id}" in page.words
    assert "number INV-7" in page.words
    assert sorted(re.findall(r'data-node="(\w+)"', page.text)) == ["each", "n1"]
    assert "Replay" not in page.words
    assert ada.get(f"/workflows/flow/runs?run={iteration.id}").status_code == 200
    for path in (f"/runs/{iteration.id}/steps/each/output.json", f"/runs/{run_id}/item"):
        assert ada.get(path).status_code == 404


def test_a_call_links_to_its_child_and_a_blocked_run_shows_the_chain(ada, runwell):
    document = chain(node("call", {"workflow": "flow"}))
    document["nodes"]["called"] = node("trigger.called", next="n1")
    run_id = runwell.run(document)
    while children := runwell.children(run_id):
        parent_id, run_id = run_id, children[0].id
    assert f'href="/runs/{run_id}"' in ada.get(f"/runs/{parent_id}").text
    for path in (f"/runs/{run_id}", "/workflows/flow/runs"):
        assert re.search("not allowed to start. Blocked.*flow → flow → flow", ada.get(path).words)
    assert f"Called by “n1” in run {parent_id}" in ada.get(f"/runs/{run_id}").words


def test_inputs_that_a_condition_could_not_check_show_in_to_do_and_health(ada, runwell, client):
    runwell.publish(
        chain(trigger=node("trigger.webhook", {"condition": "trigger.body.amount > 5"}))
    )
    client.post(runwell.hook(), json={"Amount": 9})
    for path in ("/activity", "/health"):
        page = ada.get(path)
        assert "“Chain” cannot check its inputs 1 input started nothing" in page.words
        assert 'href="/workflows/flow/events?verdict=condition_error"' in page.text


def test_a_step_says_which_failure_or_branch_kept_it_from_running(ada, runwell):
    run_id = runwell.run("""
        name: Joins
        nodes:
          start: {type: trigger.manual, next: [check, pick, pay, both]}
          check: {type: set, label: Check, with: {values: {x: "{{ 1 / 0 }}"}}, next: between}
          between: {type: set, with: {values: {}}, next: pay}
          pay: {type: set, with: {values: {}}}
          pick: {type: if, label: Large, with: {condition: 1 > 2}, next: {true: both}}
          both: {type: set, join: all, with: {values: {}}}
    """)
    words = ada.live(f"/runs/{run_id}").words
    assert words.count("It comes after “Check”, which failed.") == 2
    assert "It needs every branch, and “Large” did not lead here." in words
