"""The library's messages, in the words of the page."""

import ast
import re
from pathlib import Path

import pytest

import slowsight
from slowsight.explorer.backend.wording import for_page

# The parts whose errors and warnings the page can meet. Those of reading footage have sentences of their own.
PARTS = ["annotations", "corpus", "features", "output/videos", "questions", "store"]
# The page never does what leads to these.
NEVER_MET = ["which `audit` did not write"]
COMMAND_LINE = re.compile(r"`|(?<!\S)--[a-z]|\bwithin=|\b[Ii]ngest|\bembedded\b")


def text_of(node):
    """A string, or an f-string with a name in each of its gaps."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.FormattedValue):
        return "'x'" if node.conversion == ord("r") else "x"
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) for part in node.values)
    return ""


def library_messages():
    for part in PARTS:
        for path in (Path(slowsight.__file__).parent / part).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                is_call = isinstance(node, ast.Call) and node.args
                if is_call and re.search(r"Error$|^log\.warning$", ast.unparse(node.func)):
                    yield text_of(node.args[0])


def test_no_message_of_the_library_sends_the_user_to_a_command_line_unannounced():
    technical = [message for message in library_messages() if COMMAND_LINE.search(message)]
    assert len(technical) > 50
    left = []
    for message in technical:
        sentences = for_page(message).split(". ")
        if any(COMMAND_LINE.search(sentence) and "a terminal" not in sentence for sentence in sentences):
            left.append(message)
    assert [message for message in left if not any(words in message for words in NEVER_MET)] == []


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (
            "lab has no model yet. Run `slowsight fit` or `slowsight run`.",
            "lab has no model yet. Finish the work under Set up.",
        ),
        (
            "The table says nothing of a.mp4. If nothing was found there, give --within.",
            "The table says nothing of a.mp4.",
        ),
        ("It is too dark; give --size, or more. Nothing was lost.", "It is too dark. Nothing was lost."),
        (
            "a is missing or damaged. Run `slowsight verify --repair`.",
            "a is missing or damaged. In a terminal, run `slowsight verify --repair`.",
        ),
    ],
)
def test_advice_leads_to_a_view_or_is_left_out(message, said):
    assert for_page(message) == said
    assert for_page(said) == said


@pytest.mark.parametrize("message", ["The label `a` --b is too long.", "There is no label grooming bout. Add it."])
def test_the_cause_and_the_users_own_words_stay(message):
    assert for_page(message) == message
