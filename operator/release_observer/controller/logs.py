"""Structured logs on standard error."""

import json
import logging
from datetime import UTC, datetime

from release_observer.text import redact, redacted_line


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level, message = record.levelname.lower(), redacted_line(record.getMessage())
        fields = dict(getattr(record, "fields", {}))
        if record.exc_info:
            fields["traceback"] = redact(self.formatException(record.exc_info))
        if self._as_json:
            return json.dumps({"time": time, "level": level, "logger": record.name, "message": message, **fields})
        return " ".join([time, level, message, *(f"{name}={value}" for name, value in fields.items())])


def configure_logging(level: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("release_observer").setLevel(level.upper())
    if level != "debug":
        # Kopf logs every retry as an error. The watches report each problem once, with its remedy.
        logging.getLogger("kopf").setLevel(logging.CRITICAL)
        logging.getLogger("kopf.objects").setLevel(logging.ERROR)
