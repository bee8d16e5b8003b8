"""Segments of footage with known changes."""

import numpy as np
import pytest

from slowsight.timeline import segments


@pytest.mark.parametrize("block", [2048, 50])
def test_segments_find_changes_that_are_no_cuts_and_group_what_recurs(block, lab, clips, monkeypatch):
    monkeypatch.setattr(segments, "_BLOCK_FRAMES", block)
    monkeypatch.setattr("slowsight.media.survey._CUT_LEVELS", 999)
    lab.run({"spliced": np.concatenate([clips[1][:45], clips[2], clips[1][45:]])})
    table = lab.segments()
    spliced, whole = table[table["clip"] == "spliced"], table.set_index("clip").group
    assert (spliced.start_frame.tolist(), spliced.stop_frame.tolist()) == ([0, 45, 125], [45, 125, 160])
    assert not spliced.after_cut.any()
    assert spliced.group.tolist() == [whole["clip1.mkv"], whole["clip2.mkv"], whole["clip1.mkv"]]
    assert ((table.start_frame <= table.frame) & (table.frame < table.stop_frame)).all()
    assert sorted(table.group[table.represents_group]) == [0, 1, 2, 3]
    assert len(lab.segments(threshold=0.001)) > len(table)
