"""A small property business: two record types, and shorthand for rules about them."""

from sqlalchemy import select

from jobs.records.editing import create_record, update_record
from jobs.records.lists import record_with_id
from jobs.records.projects import save_project
from jobs.triggers.outbox import process_outbox
from jobs.workflows.record_types import define_record_type
from models.database import db
from models.event import Event
from models.run import Run

CONTACT = {
    "name": "Contact",
    "fields": [{"name": "name", "required": True}, {"name": "email", "type": "email"}],
}
BOOKING = {
    "name": "Booking",
    "number_prefix": "BK-",
    "fields": [
        {"name": "unit"},
        {"name": "amount", "type": "money"},
        {"name": "status", "type": "choice", "options": ["open", "cancelled"], "default": "open"},
        {"name": "contact", "type": "link"},
        {"name": "due", "type": "date"},
    ],
    "operations": [
        {
            "name": "cancel",
            "precondition": "record.status == 'open'",
            "form": [{"name": "fee", "type": "money", "default": 0}],
            "changes": {"status": "cancelled", "amount": "{{ input.fee }}"},
            "permission": "bookings.cancel",
            "event": "booking_cancelled",
        }
    ],
}


def action(type_name, settings=None, **options):
    return {"type": type_name, "with": settings or {}, **options}


TELL = action("notify", {"users": ["admin"], "message": "About {{ record.number }}"})


class Estate:
    def __init__(self, runwell):
        self.runwell, self.member = runwell, runwell.member
        save_project(self.member, "heights", "The Heights")
        self.define("contact", CONTACT)
        self.define("booking", BOOKING)

    def define(self, slug, definition, **options):
        return define_record_type(self.member, slug, definition, **options)

    def rule(self, *actions, slug="flow", document=None, **trigger):
        rule = {"record": "booking", "when": "created", "actions": list(actions), **trigger}
        return self.runwell.publish({"name": slug.title(), "rule": rule, **(document or {})}, slug)

    def book(self, project=None, **fields):
        return create_record(self.member, "booking", fields, project)

    def change(self, record_id, **fields):
        update_record(self.member, "booking", record_id, fields)

    def get(self, record_id):
        db.session.rollback()
        return record_with_id(self.member, record_id)

    def work(self):
        """Until neither the outbox nor the engine has anything left."""
        for _ in range(5):
            while process_outbox():
                pass
            self.runwell.work()

    def events(self):
        db.session.rollback()
        return db.session.scalars(select(Event).order_by(Event.id)).all()

    def runs(self):
        db.session.rollback()
        return db.session.scalars(select(Run).order_by(Run.id)).all()
