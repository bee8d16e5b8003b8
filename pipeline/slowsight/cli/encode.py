"""The command `encode`."""

import shlex
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from slowsight.cli import printing
from slowsight.cli.flags import within_flag
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import DONE, SET_ASIDE, Outcome
from slowsight.cli.printing import Data
from slowsight.core.errors import SettingsError
from slowsight.core.text import count

if TYPE_CHECKING:
    from slowsight.library import Store


@click.command()
@click.argument("name")
@click.argument("encoder", required=False)
@within_flag
@click.option("--share", metavar="SHARE", help="The share of frames that the encoder sees. Default: 1/30. 1 is all.")
@click.option("--replace", is_flag=True, help="Let another encoder take over the name.")
@on_store(computes=True, writes=True)
def encode(store: "Store", name: str, encoder: str | None, share: str | None, **arguments: Any) -> Outcome:
    """Add features from a pretrained network, a function or your own vectors.

    ENCODER is a model's name on the Hugging Face Hub, a model's folder, FILE.py:FUNCTION, or a .npy or .npz file.
    Questions then take --by NAME.
    """
    record = store.encode(name, encoder, share=_share_in(share), **arguments)
    return Outcome(record, _text(name, record), SET_ASIDE if record["failed"] else DONE)


def encoder_table(encoders: list[Data]) -> str:
    """Return the table of encoders that `status` prints."""
    rows = []
    for encoder in encoders:
        revision = f"@{encoder['revision'][:7]}" if encoder["revision"] else ""
        origin = f"{encoder['kind']} {encoder['address']}{revision}"
        rows.append([encoder["name"], origin, encoder["width"], encoder["clips"], f"{encoder['frames']:,}"])
    return printing.listing(["features", "from", "width", "clips", "frames"], rows)


def _share_in(text: str | None) -> float | None:
    """Return the share that was typed as 0.05, 0,05, 1/20 or 5%."""
    if text is None:
        return None
    number = text.replace(" ", "").replace(",", ".")
    try:
        return float(Fraction(number.removesuffix("%")) / (100 if number.endswith("%") else 1))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise SettingsError(f"share should be a number such as 0.05, 1/20 or 5%, not {text!r:.40}.") from None


def _text(name: str, record: Data) -> str:
    counts = record["counts"]
    if not counts["encoded"]:
        return "Nothing more was encoded." if record["failed"] else f"The features {name} are up to date."
    return (
        f"Encoded {count(counts['encoded'], 'clip')} ({count(counts['frames_encoded'], 'frame')}) from "
        f"{count(counts['frames_seen'], 'frame')} in {record['timings']['encode']:.1f} s.\n"
        f"search, states, classify and select now take --by {shlex.quote(name)}."
    )
