"""Every table, as Core objects: for the engine's prebuilt statements and for migrations."""

from sqlalchemy import Table

from models.approval import Approval
from models.base import Base
from models.connection import StoredConnection
from models.duty import DutyRecord
from models.event import Event, Verdict
from models.file import File
from models.loop_item import LoopItem
from models.member import Member
from models.notice import Notice
from models.run import Run
from models.schedule import Schedule
from models.signal import Signal, SignalReceipt
from models.step import FailedAttempt, LargeData, Step
from models.token import Token
from models.wait import Wait
from models.webhook import Webhook
from models.workflow import Version, Workflow

metadata = Base.metadata


def _table(model: type[Base]) -> Table:
    return metadata.tables[model.__tablename__]


approvals = _table(Approval)
connections = _table(StoredConnection)
duties = _table(DutyRecord)
events = _table(Event)
failed_attempts = _table(FailedAttempt)
files = _table(File)
large_data = _table(LargeData)
loop_items = _table(LoopItem)
members = _table(Member)
notices = _table(Notice)
runs = _table(Run)
schedules = _table(Schedule)
signal_receipts = _table(SignalReceipt)
signals = _table(Signal)
steps = _table(Step)
tokens = _table(Token)
verdicts = _table(Verdict)
versions = _table(Version)
waits = _table(Wait)
webhooks = _table(Webhook)
workflows = _table(Workflow)
