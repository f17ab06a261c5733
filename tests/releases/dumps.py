"""A whole database as text, and back."""

import re
import sqlite3
import subprocess
from contextlib import closing

from bson import json_util

from tests.support.mongodb import opened
from tests.support.postgres import execute, program


def dump(url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            return "\n".join(connection.iterdump())
    if url.startswith("mongodb"):
        with opened(url) as database:
            names = database.list_collection_names()
            return json_util.dumps({name: list(database[name].find()) for name in names})
    text = subprocess.check_output([program("pg_dump"), "--inserts", "--no-owner", url], text=True)
    return re.sub(r"(?m)^(--|\\|SET |SELECT pg_catalog).*\n|^\n", "", text)


def load(url, text):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(text)
    elif url.startswith("mongodb"):
        with opened(url) as database:
            for name, documents in json_util.loads(text).items():
                database[name].insert_many(documents)
    else:
        execute(url, text)
