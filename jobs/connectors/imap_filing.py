"""Flags and moves a message on an IMAP server, in a way that can be repeated."""

from contextlib import suppress
from typing import Any

from imapclient import imap_utf7
from imapclient.response_parser import parse_response

from jobs.connectors.imap_protocol import Refusal
from jobs.connectors.imap_session import Session, folder_name


def set_flag(session: Session, uid: int, flag: str, wanted: bool) -> None:
    change = "+FLAGS.SILENT" if wanted else "-FLAGS.SILENT"
    session.run("UID", "STORE", str(uid), change, f"(\\{flag})")


def move(session: Session, uid: int, source: str, target: str) -> None:
    if (folder := _full_name(session, target)) == _full_name(session, source):
        return
    name = folder_name(folder)
    verb = "MOVE" if "MOVE" in session.capabilities else "COPY"
    try:
        session.run("UID", verb, str(uid), name)
    except Refusal as refusal:
        _create(session, name, refusal)
        session.run("UID", verb, str(uid), name)
    if verb == "COPY":
        set_flag(session, uid, "Deleted", True)
        if "UIDPLUS" in session.capabilities:  # a bare EXPUNGE would take others' mail too
            session.run("UID", "EXPUNGE", str(uid))


def _create(session: Session, name: str | bytes, cause: Refusal) -> None:
    """Tried after any refusal, because not every server says TRYCREATE when it should."""
    try:
        session.run("CREATE", name)
    except Refusal as refusal:
        if "[ALREADYEXISTS]" not in refusal.said:  # else another worker may have just made it
            raise (refusal if "[TRYCREATE]" in cause.said else cause) from None
    with suppress(Refusal):
        session.run("SUBSCRIBE", name)  # or some mail programs would not show it


def _full_name(session: Session, folder: str) -> str:
    """People write Invoices/Paid for what a server may call INBOX.Invoices.Paid."""
    if folder.upper() == "INBOX":
        return "INBOX"
    if "NAMESPACE" not in session.capabilities:
        return folder
    with session.parsing():
        spaces: Any = parse_response(session.run("NAMESPACE", wanted="NAMESPACE"))
        prefix, separator = spaces[0][0][:2] if spaces[0] else (b"", None)
        root: str = imap_utf7.decode(prefix)
    return root + folder.replace("/", (separator or b"/").decode()).removeprefix(root)
