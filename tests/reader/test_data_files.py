"""A data file of the repository is a constant like any other."""

import hashlib

import libcst as cst
import pytest

from lgcompat.reader.files import Files
from lgcompat.reader.python.named_files import named_blobs
from lgcompat.reader.python.source import Source
from lgcompat.sources.revision import File
from tests.reader.bodies.reading import node_body

NODE = "def node(state): return {'fee': FEES['late']}"
HERE = "import csv, json, tomllib, yaml\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
TABLES = {
    "fees.json": ('{"late": "5"}', "FEES = json.loads((HERE / 'fees.json').read_text())"),
    "f.json": ('{"late": "5"}', "with open(HERE / 'f.json') as f:\n    FEES = json.load(f)"),
    "graph.yml": (
        "late: '5'",
        "FEES = yaml.safe_load(Path(__file__).with_suffix('.yml').open())",
    ),
    "fees.toml": ("late = '5'", "FEES = tomllib.loads(HERE.joinpath('fees.toml').read_text())"),
    "fees.csv": ("late\r\n5\r\n", "FEES, = csv.DictReader((HERE / 'fees.csv').open())"),
}


@pytest.mark.parametrize("name", TABLES)
def test_moving_a_table_into_a_file_changes_nothing(name):
    text, code = TABLES[name]
    assert node_body(HERE + code, NODE, files={name: text}) == node_body(
        "FEES = {'late': '5'}", NODE
    )


@pytest.mark.parametrize("text", ["late: [", "a: &a [*a]\nlate: 1", "late: 2026-01-01"])
def test_a_file_that_is_broken_endless_or_not_plain_is_unknown(text):
    code = HERE + "FEES = yaml.safe_load((HERE / 'fees.yaml').read_text())"
    assert "Opaque" in repr(node_body(code, NODE, files={"fees.yaml": text}))


def test_the_end_of_a_name_stands_for_every_file_that_it_could_end():
    paths = ["app/mail.py", "app/letters/sms.txt", "app/letters/email.j2", "other/sms.txt"]
    listing = {path: File(hashlib.sha1(path.encode()).hexdigest()) for path in paths}
    files = Files(listing, lambda *_: {}, {})
    mail, both = (Source(paths[0], text, cst.Module([])) for text in ("", "f'other/{kind}.txt'"))
    assert named_blobs(files, ".txt", mail) == [listing[paths[1]].blob]
    assert named_blobs(files, ".txt", both) == [listing[paths[1]].blob, listing[paths[3]].blob]
    assert named_blobs(files, "email.j2", mail) == [listing[paths[2]].blob]
