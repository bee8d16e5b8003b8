"""What the library says of a file, of a choice or of a run, in the words of Set up."""

from slowsight.explorer.backend.wording import for_page

# Patterns in the library's messages, and what Set up says in their place.
_SETUP_WORDS = {
    r"`follow` needs": "following animals needs",
    r"`search_zone`|search_zone(?=\.)": "the search zone",
    r"`?[Pp]oint_at`? puts": "you pointed at",
    r"[Pp]oint_at has one point for two subjects\. Choose a point_frame": "two animals share a point. Choose a frame",
    r"`point_frame` is": "you pointed in frame",
    r"; give x and then y, in the source's pixels|\. Both give x and then y": "",
    r"survive the resize": "survive being made small",
    r"; set tracks_offset to": ". In its preview, press “Tracked in a crop” and give",
    r"or to 0,0": "or 0,0",
    r"; set (?=[a-z]+_[a-z]+)": "; in a settings file, set ",
}


def plainly(message: str) -> str:
    """Return a message as the page should say it, with a full stop."""
    return for_page(message, _SETUP_WORDS).rstrip(".") + "."


def of_file(reason: str) -> str:
    """Return a reason such as "it is empty" as a sentence."""
    sentence = plainly(reason)
    return sentence[0].upper() + sentence[1:]
