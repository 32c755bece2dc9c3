"""How soon the editor shows a large workflow, and an edit to it, as Chromium sees it."""

import shutil
from secrets import token_urlsafe
from statistics import median
from typing import Any

import click
from playwright.sync_api import Page, sync_playwright

from bench.instance import Instance, each_database, runwell_up

_QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic "
    "--no-first-run"
)
_PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
# From the start of the navigation to the first frame that has the nodes in their places.
_TIME_THE_OPENING = f"""window.opening = (async () => {{
    while (document.querySelector(".canvas")?.style.visibility !== "visible") {{
        await new Promise(requestAnimationFrame);
    }}
    {_PAINTED}
    return performance.now();
}})()"""
# From a click to the first frame that shows its result, which is saved by then.
_TIME_A_CLICK = f"""async (selector) => {{
    const answered = new Promise((done) => workbench.addEventListener("rested", done));
    const began = performance.now();
    document.querySelector(selector).click();
    await answered;
    {_PAINTED}
    return performance.now() - began;
}}"""


@click.command()
@click.option("--nodes", default=200, show_default=True)
@click.option("--repeats", default=15, show_default=True)
def canvas(nodes: int, repeats: int) -> None:
    """Time to open the editor, and from a click to its saved result on the screen."""
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET.split())
        for name, url, _ in each_database():
            with runwell_up(url) as runwell, browser.new_context(base_url=runwell.url) as context:
                runwell.publish("bench", _workflow(nodes))
                runwell.call("POST", "/workflows/bench/runs", {"input": {"n": 1}, "test": True})
                runwell.wait_until_idle("bench")
                page = context.new_page()
                _sign_in(page, runwell)
                for what, times in _measure(page, nodes, repeats).items():
                    figures = f"median {median(times):4.0f} ms, slowest {max(times):4.0f} ms"
                    click.echo(f"{name:11} {what:14} {figures}")


def _sign_in(page: Page, runwell: Instance) -> None:
    page.goto(runwell.call("POST", "/members", {"email": "a@example.com", "role": "admin"})["link"])
    page.locator("[type=password]").fill(token_urlsafe())
    page.get_by_role("button", name="Save and sign in").click()
    page.wait_for_selector(".sidebar")


def _measure(page: Page, nodes: int, repeats: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}

    def click_on(what: str, selector: str, nodes_after: int) -> None:
        times.setdefault(what, []).append(page.evaluate(_TIME_A_CLICK, selector))
        assert page.locator(".node").count() == nodes_after, what

    page.add_init_script(_TIME_THE_OPENING)
    for _ in range(repeats):
        page.goto("/workflows/bench/editor")
        times.setdefault("open", []).append(page.evaluate("opening"))
    whole, middle = page.locator(".node").count(), f"join_{nodes // 8}"
    for _ in range(repeats):
        click_on("open a node", f"#graph-card-{middle}", whole)
        page.evaluate(f"document.querySelector('#graph-node-{middle} [data-insert]').click()")
        click_on("insert a node", "#add-http", whole + 1)
        click_on("disable it", "[data-command=disable]", whole + 1)
        click_on("delete it", "[data-command=remove]", whole)
        click_on("undo", "[data-command=undo]", whole + 1)
        click_on("redo", "[data-command=redo]", whole)
    return times


def _workflow(size: int) -> dict[str, Any]:
    """Diamonds in a row: a condition, a node on each branch, and their join."""
    nodes: dict[str, Any] = {"start": {"type": "trigger.manual", "next": "if_0"}}
    diamonds = size // 4
    for n in range(diamonds):
        ways = {"true": f"large_{n}", "false": f"small_{n}"}
        condition = {"condition": f"trigger.input.n > {n}"}
        nodes[f"if_{n}"] = {"type": "if", "label": "Large?", "with": condition, "next": ways}
        onward = dict.fromkeys(ways.values(), f"join_{n}")
        onward[f"join_{n}"] = f"if_{n + 1}" if n + 1 < diamonds else ""
        for name, following in onward.items():
            values = {"total": f"{{{{ trigger.input.n * {n} }}}}", "note": f"Step {name}"}
            nodes[name] = {"type": "set", "with": {"values": values}, "next": following or None}
    return {"name": "Bench", "nodes": nodes}
