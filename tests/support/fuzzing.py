"""A seeded fuzzer for the text parsers: truncation and byte changes of small valid files."""

import random
import time
import warnings
from collections import Counter
from typing import NamedTuple
from unittest import mock

import jetanneal as ja
from jetanneal.errors import EventError, FileFormatError, SchemaError
from jetanneal.io.chunks import find_split_points
from jetanneal.io.file_schema import InputWarning
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.scanning import blocks
from jetanneal.io.tables import read_table

HEPMC2 = b"""HepMC::Version 2.06.09
HepMC::IO_GenEvent-START_EVENT_LISTING
E 7 -1 -1 -1 -1 0 0 1 1 2 1 99 2 9.75 2.5
N 2 "up" "Weight"
U GEV MM
C 1.5e+02 2.0
V -1 0 0 0 0 0 2 1 0
P 1 11 0 0 50 50 0 4 0 0 -1 0
P 2 -11 0 0 -50 50 0 4 0 0 -1 0
P 3 22 30 0 40 50 0 1 0 0 0 1 1 501
E 8 -1 -1 -1 -1 0 0 1 1 2 0 2 0.5 -1
N 2 "Weight" "up"
U MEV MM
V -1 0 0 0 0 0 0 2 0
P 1 211 3e3 0 4e3 5e3 0 1 0 0 0 0
P 2 12 3 0 4 5 0 1 0 0 0 0
HepMC::IO_GenEvent-END_EVENT_LISTING
"""
HEPMC3 = b"""HepMC::Version 3.02.06
HepMC::Asciiv3-START_EVENT_LISTING
W up\\|Default
T jetanneal\\|0.1.0\\|{"beam_ids": [11, -11], "collision_energy": 100}
E 3000000001 1 3
U GEV MM
W 9.75 2.5
A 0 GenCrossSection 1.5e+02 2.0 -1 -1 140 3
P 1 0 11 0 0 50 50 0 4
P 2 0 -11 0 0 -50 50 0 4
V -1 0 [1,2]
P 3 -1 22 30 0 40 50 0 1
E 2 0 2 @ 0 0 0 1
U MEV MM
W 0.5 -1
P 1 0 211 3e3 0 4e3 5e3 0 1
P 2 0 12 3 0 4 5 0 1
HepMC::Asciiv3-END_EVENT_LISTING
"""
HEPEVT = b"""E 7 3
4 11 0 0 3 3 0 0 50 50 0
   0 0 0 0
4 -11 0 0 3 3 0 0 -50 50 0
   0 0 0 0
1 22 1 2 0 0 3.0E+01 0 40 50 0
   0 0 0 0
E 8 1
1 211 0 0 0 0 3 0 4 5 0
   0 0 0 0
"""
SHORT_HEPEVT = b"2\n2 111 2 2 0 0 1.D0 0.135\n1 22 0 0 3 0 4 0\n1\n1 211 0 0 0 3 0 4\n"
LHE = b"""<LesHouchesEvents version="3.0">
<header>pt < 20 <initrwgt><weight id='up'>2</weight></initrwgt></header>
<init>
11 -11 50 50 0 0 0 0 3 1
1.5 0.1 1 1
</init>
<eventgroup><event>
2 1 0.25 91 0.0078 0.118
11 -1 0 0 0 0 0 0 50 50 0 0 9
1 1 0 0 0 0 3.0D+01 0 40 50 0 0 9
# a comment
<rwgt><wgt id='up'>2</wgt></rwgt>
</event></eventgroup>
<!-- a comment -->
<event npLO="1">
1 1 -0.5 91 0.0078 0.118
-1 1 0 0 0 0 -30 0 -40 50 0 0 9
<weights> 3 </weights>
</event>
</LesHouchesEvents>
"""
SEEDS = {
    "HepMC2": [HEPMC2],
    "HepMC3": [HEPMC3, HEPMC3 + HEPMC2],
    "HEPEVT": [HEPEVT, SHORT_HEPEVT],
    "LHE": [LHE],
    "text events": [
        b"# px py pz E id\n3.0 0 4 5 211\n0 1.2 0.5 1.3 22 # photon\n#END\n6 0 8 10 -11\n#END\n",
        b"1 3.5 0 4 6\n1 0 1.2 0.5 1.3\n2 6 0 8 10.5\n",
        b'Run 7\nevent;weight;"pt [MeV]";eta;phi\n1;0,5;3;1,1;0\n1;0,5;1,2;0,4;1,5\n2;-1;;;\n',
        b"E_0,PX_0,PY_0,PZ_0,E_1,PX_1,PY_1,PZ_1,label\n5,3,0,4,0,0,0,0,1\n5,0,3,4,2,2,0,0,0\n",
    ],
    "text tables": [
        b'event,thrust,label,ok\n1,0.5,ww,True\n2,NA,"H, ""Z""",false\n3,1e-2,zz,true\n',
        b"# x y\n1.5 2\n-3 4\n\n5 nan\n",
    ],
}
_BLOCK_SIZES = (64, 4096, 4096)
_INSERTIONS = [
    *(bytes([byte]) for byte in b'0123456789 \t\n\r,;.-+eE#"<>/\\|\0\xff'),
    *(b"nan", b"inf", b"1e999", b"-1", b"99999999999", b"9223372036854775807", b"9" * 30),
]


class FuzzResult(NamedTuple):
    outcome_counts: Counter
    """The number of inputs that were read, and that raised each of our exception classes."""
    max_seconds: float


def mutate_bytes(data, generator):
    """Apply one to three of: truncation, a byte change, an insertion, a deletion, a moved line."""
    for _ in range(generator.choice((1, 1, 2, 3))):
        offset = generator.randrange(len(data) + 1)
        head, tail = data[:offset], data[offset:]
        match generator.randrange(7):
            case 0:
                data = head
            case 1:
                data = head + generator.randbytes(1) + tail[1:]
            case 2 | 3:
                data = head + generator.choice(_INSERTIONS) + tail[generator.randrange(2) :]
            case 4:
                data = head + tail[generator.randrange(1, 20) :]
            case _:
                lines = data.split(b"\n")
                lines[generator.randrange(len(lines))] = generator.choice([b"", *lines])
                data = b"\n".join(lines)
    return data


def _parse_file(parser_name, path):
    if parser_name == "text tables":
        read_table(path)
        return
    if parser_name.startswith("HepMC"):
        find_split_points(path, ReadOptions())
    ja.read_events(path)


def fuzz_parser(parser_name, directory, input_count, seeds=None):
    """Any exception other than ours propagates, with the input as a note."""
    generator, path = random.Random(0), directory / "input"
    outcome_counts, max_seconds = Counter(), 0.0
    seeds = seeds or SEEDS[parser_name]
    with warnings.catch_warnings(action="error"), mock.patch.object(blocks, "BLOCK_BYTES"):
        warnings.simplefilter("ignore", InputWarning)
        blocks.BLOCK_BYTES = _BLOCK_SIZES[-1]
        for seed in seeds:
            path.write_bytes(seed)
            _parse_file(parser_name, path)
        for _ in range(input_count):
            path.write_bytes(data := mutate_bytes(generator.choice(seeds), generator))
            blocks.BLOCK_BYTES = generator.choice(_BLOCK_SIZES)
            start_time = time.process_time()
            try:
                _parse_file(parser_name, path)
                outcome_counts["read"] += 1
            except (FileFormatError, SchemaError, EventError) as error:
                outcome_counts[type(error).__name__] += 1
            except Exception as error:
                error.add_note(f"input: {data!r}")
                raise
            max_seconds = max(max_seconds, time.process_time() - start_time)
    return FuzzResult(outcome_counts, max_seconds)
