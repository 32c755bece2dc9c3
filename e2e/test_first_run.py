from threading import Event

from playwright.sync_api import expect

from tests.support.remote import Reply
from tests.support.servers import eventually

SOURCE = """\
name: Announce pushes
title: "Push to {{ trigger.body.repository.full_name }}"
nodes:
  push: {type: trigger.webhook, next: on_main}
  on_main:
    type: if
    with: {condition: trigger.body.ref == 'refs/heads/main'}
    next: {true: log, false: ignore}
  ignore: {type: set, with: {values: {}}}
  log: {type: http, with: {url: REMOTE/log, json: "{{ trigger.body.after }}"}, next: announce}
  announce:
    type: http
    with: {url: REMOTE/slow, json: "{{ trigger.body.commits }}", idempotent: true}
    next: done
  done: {type: set, with: {values: {summary: "Told them about {{ trigger.body.pusher.name }}."}}}
"""
PUSH = {
    "ref": "refs/heads/main",
    "after": "9f2c1e7",
    "repository": {"id": 9007199254740993, "full_name": "example/storefront"},
    "pusher": {"name": "mirela"},
    "commits": [{"id": "9f2c1e7", "message": "Keep the last row of an export"}],
}


def test_a_run_that_is_killed_mid_call_finishes_before_your_eyes(
    page, instance, remote, write_workflow, tolerated
):
    tolerated += ["ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "htmx:(sendError|afterRequest)"]
    released = Event()
    remote.answer("/slow", lambda request: released.wait(60) and Reply(json={"ok": True}))
    expect(page.get_by_role("link", name="Triage GitHub issues")).to_be_visible()

    write_workflow(SOURCE.replace("REMOTE", remote.url))
    page.get_by_role("button", name="Publish").click()
    address = page.locator("#addresses .copyable code").first.inner_text()
    page.get_by_label("Tabs").get_by_role("link", name="Runs").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()

    assert page.request.post(address, data=PUSH, headers={"X-GitHub-Event": "push"}).status == 202
    expect(page.locator(".run-list")).to_contain_text("Push to example/storefront")
    expect(page.locator("[data-node=ignore]")).to_contain_text("Skipped")
    expect(page.locator("[data-node=announce]")).to_contain_text("Running")
    page.get_by_role("link", name="Open full screen").click()
    page.locator("[data-node=push]").click()
    expect(page.locator("#step-push")).to_contain_text("9007199254740993")

    eventually(lambda: len(remote.requests) == 2)
    instance.process.kill()
    expect(page.get_by_text("Runwell is not answering")).to_be_visible()
    released.set()
    instance.start()

    expect(page.locator("#answer")).to_contain_text("Told them about mirela.")
    expect(page.locator("#step-announce")).to_contain_text("Taken over once")
    expect(page.locator("#step-push").get_by_text("9007199254740993")).to_be_visible()
    expect(page.locator("#poll, .toast")).to_have_count(0)
    assert [request.path for request in remote.requests] == ["/log", "/slow", "/slow"]
    assert len({request.headers["Idempotency-Key"] for request in remote.requests[1:]}) == 1
