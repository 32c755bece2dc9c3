"""The log goes to standard error: as text, or with LOG_FORMAT=json as one object a line."""

import json
import logging
from datetime import UTC, datetime

from models.settings import settings

_TEXT = "%(asctime)s %(processName)s %(levelname)s %(message)s"
# Only these are taken from a call's `extra`, so that a library cannot log more than it says.
_FIELDS = ("run", "step", "attempt", "workflow", "code")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "process": record.processName,
            "logger": record.name,
            "message": record.getMessage(),
        } | {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def start_logging() -> None:
    handler = logging.StreamHandler()
    as_json = settings().log_format == "json"
    handler.setFormatter(JsonLines() if as_json else logging.Formatter(_TEXT))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("jobs").setLevel(logging.INFO)
