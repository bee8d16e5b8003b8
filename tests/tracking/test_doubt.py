"""The signs of an error that a track alone gives."""

import numpy as np
import pytest

from arenas import wandering
from slowsight.core.clock import Clock
from slowsight.settings.ingest import IngestSettings, SourceSettings
from slowsight.tracking import doubt

FRAMES = 400
LENGTH = 20
CLOCK = Clock.from_times(np.arange(FRAMES) / 25)


@pytest.fixture
def poses():
    x, y, heading = wandering(3, FRAMES)[:, 0].T
    return np.column_stack([x, y, np.full(FRAMES, LENGTH), heading])


def doubted(poses, is_blob=False):
    """The frames in doubt, by reason."""
    signs = doubt.path_signs(poses, CLOCK, LENGTH, is_blob=is_blob)
    verdicts = doubt.verdicts(poses, CLOCK, LENGTH, *doubt.judged(signs))
    reasons = verdicts[:, doubt.REASON].astype(int)
    assert ((verdicts[:, doubt.CONFIDENCE] < 0.5) == ((reasons > 0) | np.isnan(poses[:, 0]))).all()
    return {doubt.REASONS[reason]: np.flatnonzero(reasons == reason).tolist() for reason in set(reasons) - {0}}


def test_a_right_track_is_in_no_doubt_even_in_a_time_lapse(poses):
    assert doubted(poses) == {}
    poses[:, [0, 1, 3]] = np.random.default_rng(0).uniform(0, 200, (FRAMES, 3))
    assert doubted(poses) == {}


def test_all_of_a_brief_error_is_in_doubt(poses):
    poses[50:70, 0] += 40
    poses[200:230, 3] += np.pi
    poses[300:305, 2] *= 2
    assert doubted(poses) == {
        "jump": list(range(50, 71)),
        "reversal": list(range(200, 231)),
        "unlike itself": list(range(300, 305)),
    }


def test_a_blob_that_is_left_behind_is_in_doubt_and_a_sleeping_subject_is_not(poses):
    poses[200:] = poses[200]
    assert doubted(poses, is_blob=True) == {}
    poses[199, 2] *= 2
    assert set(range(200, FRAMES)) <= set(doubted(poses, is_blob=True)["jump"])
    assert doubted(poses) == {"unlike itself": [199]}


def test_a_lost_subject_is_in_doubt_and_a_hiding_or_late_one_only_as_it_goes_and_comes(poses):
    poses[100:150] = poses[100]
    poses[101:149] = np.nan
    poses[:40] = np.nan
    poses[150:] = poses[149] + poses[150:] - poses[150]
    poses[300:303] = np.nan
    poses[380:] = np.nan
    partly_shown = [*range(32, 40), *range(101, 109), *range(141, 149)]
    assert doubted(poses) == {"not found": [*partly_shown, *range(300, 303), *range(380, FRAMES)]}


def test_pointing_implies_following_and_is_the_same_as_text_and_as_numbers():
    as_text = IngestSettings.parse({"point_at": ["a=10,20", "b=30, 20"], "search_zone": "0,0 50,0; 50, 50 0,50"})
    corners = [[0, 0], [50, 0], [50, 50], [0, 50]]
    as_numbers = IngestSettings.parse({"point_at": {"a": [10, 20], "b": [30, 20]}, "search_zone": corners, "follow": 2})
    options = as_text.options((16, 16, 1))
    assert options == as_numbers.options((16, 16, 1)) == options.from_values(options.recorded())
    assert options.subjects.follow == 2
    entry = SourceSettings.parse({"path": "a.mp4", "point_at": {"a": [1, 1]}})
    assert IngestSettings.parse({"follow": 3}).overridden_by(entry).options((16, 16, 1)).subjects.follow == 1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"point_at": {"a": [1, 2]}, "follow": 2}, "Point at every subject"),
        ({"point_at": {"a:b": [1, 2]}}, "cannot name a subject"),
        ({"point_at": "1,2"}, "male=120,340"),
        ({"point_at": {"a": [1, 2], "b": [1, 2]}}, "one point for two subjects"),
        ({"point_at": {"a": [9, 9]}, "search_zone": "0,0 5,0 0,5"}, "outside search_zone"),
        ({"follow": 1, "search_zone": "0,0 5,5 5,0 0,5"}, "in order round its edge"),
    ],
)
def test_impossible_pointing_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        IngestSettings.parse(settings)
