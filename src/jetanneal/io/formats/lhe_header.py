"""The header of a Les Houches Event file: beams, cross section and declared weights."""

import html
import math
import re
from typing import NamedTuple

import numpy as np

from jetanneal.errors import FileFormatError
from jetanneal.io.scanning.fields import Fields, InvalidFieldError, Tokenizer

# Free text may mention the tag, but does not follow it with a number.
_INIT_TAG = re.compile(
    rb"<init(?:\s[^<>]*+)?>"
    rb"(?:\s++|#[^\n]*+|<!--[^>]*+>|<\w++[^<>]*+>[^<>]*+</\w++>)*+"  # comments and other tags
    rb"([-+\d](?:[^<#]++|#[^\n]*+)*+)"
)
_WEIGHT_TAG = re.compile(rb"<weight(info)?\s[^<>]*+>")
_WEIGHT_NAME = re.compile(r"""\s(id|name)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
# beam_id beam_id beam_energy beam_energy pdf pdf pdf pdf weighting process_count
_BEAM_FIELD_COUNT = 10
# cross_section error max_weight process
_PROCESS_FIELD_COUNT = 4


class Header(NamedTuple):
    end_offset: int
    """The offset at which the events may start."""
    weight_names: list[str]
    beams: tuple[int, int] | None
    collision_energy: float | None
    cross_section: tuple[float, float] | None


def parse_header(text: bytearray) -> Header:
    """`text` is the start of the file, with at least the `<init>` block."""
    match = _INIT_TAG.search(text, max(text.find(b"</header>"), 0)) or _INIT_TAG.search(text)
    end_offset = text.find(b"</init>", match.end()) if match else -1
    if match is None or end_offset < 0:
        raise FileFormatError("truncated or corrupt LHE file: no complete <init> block")
    if text.find(b"<eventfiles", match.start(), end_offset) >= 0:
        raise FileFormatError("the events are in the files that <eventfiles> lists: read those")
    tags = sorted(_WEIGHT_TAG.finditer(text, 0, end_offset), key=lambda tag: not tag[1])
    names = [parse_weight_name(tag[0].decode(errors="replace")) for tag in tags]
    try:
        return Header(end_offset, list(filter(None, names)), *_parse_init(match[1]))
    except InvalidFieldError as error:
        raise FileFormatError(f"truncated or corrupt <init> block: {error}") from None


def parse_weight_name(tag: str) -> str:
    """The attribute `id` of a tag, or else its `name`, or else the empty string."""
    values = {key: "".join(texts) for key, *texts in _WEIGHT_NAME.findall(tag)}
    return html.unescape(values.get("id", values.get("name", ""))).strip()


def _parse_init(
    text: bytes,
) -> tuple[tuple[int, int] | None, float | None, tuple[float, float] | None]:
    """The beams, the collision energy, and the sum of the processes' cross sections."""
    fields = Fields(bytearray(re.sub(rb"#[^\n]*", b"", text)), Tokenizer())
    if len(fields.starts) < _BEAM_FIELD_COUNT:
        raise InvalidFieldError(f"expected {_BEAM_FIELD_COUNT} numbers")
    first_id, second_id, process_count = fields.parse_integers(np.array([0, 1, 9])).tolist()
    energy_product = math.prod(fields.parse_floats(np.array([2, 3])).tolist())
    end = min(_BEAM_FIELD_COUNT + _PROCESS_FIELD_COUNT * process_count, len(fields.starts) - 1)
    indices = np.array(range(_BEAM_FIELD_COUNT, end, _PROCESS_FIELD_COUNT), np.int64)
    values, errors = (fields.parse_floats(indices + i).tolist() for i in range(2))
    return (
        (first_id, second_id) if first_id and second_id else None,
        2 * math.sqrt(energy_product) if 0 < energy_product < math.inf else None,
        # POWHEG writes -1 for an unknown cross section.
        (sum(values), math.hypot(*errors)) if 0 < sum(values) < math.inf else None,
    )
