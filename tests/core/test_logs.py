import os

from slowsight.core.logs import log


def test_a_message_with_any_file_name_can_be_written_as_utf8(caplog):
    log.warning("%s was not read.", os.fsdecode(b"caf\xe9\x1b.mkv"))
    assert caplog.messages == [r"caf\xe9\x1b.mkv was not read."]
