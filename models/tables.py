"""Every table, as Core objects: for the engine's prebuilt statements and for migrations."""

from sqlalchemy import Table

from models.base import Base
from models.connection import StoredConnection
from models.duty import DutyRecord
from models.event import Event, Verdict
from models.file import File
from models.member import Member
from models.run import Run
from models.step import FailedAttempt, LargeData, Step
from models.token import Token
from models.webhook import Webhook
from models.workflow import Version, Workflow

metadata = Base.metadata


def _table(model: type[Base]) -> Table:
    return metadata.tables[model.__tablename__]


connections = _table(StoredConnection)
duties = _table(DutyRecord)
events = _table(Event)
failed_attempts = _table(FailedAttempt)
files = _table(File)
large_data = _table(LargeData)
members = _table(Member)
runs = _table(Run)
steps = _table(Step)
tokens = _table(Token)
verdicts = _table(Verdict)
versions = _table(Version)
webhooks = _table(Webhook)
workflows = _table(Workflow)
