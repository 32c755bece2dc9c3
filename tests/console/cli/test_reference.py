import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize("page", ["nodes.md", "settings.md"])
def test_the_generated_pages_are_up_to_date(fresh_command, tmp_path, page):
    fresh_command("reference", tmp_path)
    written, kept = ((folder / page).read_text("utf-8") for folder in (tmp_path, DOCS))
    assert kept == written, f"docs/{page} is stale. Run `runwell reference docs`."


def test_every_whole_workflow_in_the_docs_passes_check(fresh_command, tmp_path):
    files = []
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for block in re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.S):
            if re.search("^(nodes|rule):", block, re.M):
                files.append(tmp_path / f"{page.stem}-{len(files)}.yaml")
                files[-1].write_text(block, "utf-8")
    assert fresh_command("check", *files).stdout == "No faults.\n"
