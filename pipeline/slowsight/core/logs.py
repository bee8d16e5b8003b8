"""The package's one logger."""

import logging

from slowsight.core.text import escaped, printable

log = logging.getLogger("slowsight")


def _escape(record: logging.LogRecord) -> bool:
    """Keep a file name's control characters, and its bytes that are not UTF-8, from reaching a terminal or a file."""
    record.msg = escaped(printable(record.getMessage()))
    record.args = None
    return True


log.addFilter(_escape)
