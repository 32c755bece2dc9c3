"""Workflows as files. A file's stem is its workflow's slug."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from console.cli.access import as_member
from jobs.accounts.permissions import require
from jobs.accounts.slugs import check_slug
from jobs.flow.validation import Fault
from jobs.refusals import Invalid, Refusal
from jobs.workflows import drafts, library, publishing
from models.member import Member
from models.paging import MAX_LIMIT
from models.role import Permission
from models.workflow import Workflow

_files_argument = click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


@click.command()
@_files_argument
def check(files: Sequence[Path]) -> None:
    """Print the faults of workflow files. Needs no database."""
    if _print_faults(files):
        sys.exit(1)
    click.echo("No faults.")


@click.command()
@_files_argument
@click.option("--publish", is_flag=True, help="Publish them too, unless any has a fault.")
@as_member
def push(member: Member, files: Sequence[Path], publish: bool) -> None:
    """Save workflow files as drafts."""
    _check_stems(files)
    if publish:
        require(member, Permission.PUBLISH_WORKFLOWS)
    if _print_faults(files, member.organisation_id) and publish:
        raise Invalid("invalid_workflow", "Nothing was changed, because of these faults.")
    for path in files:
        try:
            _push_file(member, path, [each.stem for each in files] if publish else [])
        except Refusal as refusal:
            raise click.ClickException(f"{path} was not pushed. {refusal}") from None


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@as_member
def pull(member: Member, folder: Path) -> None:
    """Write each workflow's draft to DIR/SLUG.yaml."""
    folder.mkdir(parents=True, exist_ok=True)
    for workflow in _every_workflow(member):
        path = folder / f"{workflow.slug}.yaml"
        path.write_bytes(workflow.draft.encode())
        click.echo(path)


def _print_faults(files: Sequence[Path], organisation_id: int | None = None) -> bool:
    """Returns whether there were any."""
    slugs = [path.stem for path in files]
    found = [(path, fault) for path in files for fault in _faults_of(path, organisation_id, slugs)]
    for path, fault in found:
        click.echo(f"{path}:{fault.line or 1}: {fault}")
    return bool(found)


def _faults_of(path: Path, organisation_id: int | None, slugs: list[str]) -> list[Fault]:
    try:
        return drafts.check_source(drafts.text_of(path.read_bytes()), organisation_id, slugs).faults
    except Refusal as refusal:
        return [Fault(refusal.code, refusal.message)]


def _check_stems(files: Sequence[Path]) -> None:
    for slug, count in Counter(path.stem for path in files).items():
        if count > 1:
            raise Invalid("bad_slug", f"{count} of these files would be the workflow '{slug}'.")
        try:
            check_slug(slug)
        except Invalid as refusal:
            raise Invalid(refusal.code, f"Rename the file '{slug}'. {refusal}") from None


def _push_file(member: Member, path: Path, published_together: list[str]) -> None:
    """Only saves the draft when none are being published."""
    text = drafts.text_of(path.read_bytes())
    workflow = library.find_workflow(member.organisation_id, path.stem)
    revision = workflow.draft_revision if workflow else drafts.NEW
    if workflow is None or text != workflow.draft:
        workflow, _ = drafts.save_document(member, path.stem, text)
    outcome = "unchanged" if workflow.draft_revision == revision else "draft saved"
    if published_together and drafts.has_unpublished_changes(workflow):
        version = publishing.publish(
            member, path.stem, revision=workflow.draft_revision, together_with=published_together
        )
        outcome = f"published as version {version.number}"
    click.echo(f"{path.stem}: {outcome}")
    for node, url in library.webhook_urls(library.get_workflow(member, path.stem)).items():
        click.echo(f"  {node}: {url}")


def _every_workflow(member: Member) -> Iterator[Workflow]:
    cursor = None
    while True:
        page = library.list_workflows(member, cursor=cursor, limit=MAX_LIMIT)
        yield from page.items
        if (cursor := page.next) is None:
            return


COMMANDS = [check, push, pull]
