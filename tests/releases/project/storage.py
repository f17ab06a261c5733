import os
import sqlite3

URL = os.environ["DATABASE"]
EFFECTS = []  # what the nodes have done to the world

if URL.startswith("postgresql"):
    import psycopg
    from langgraph.checkpoint.postgres import PostgresSaver
    from psycopg.rows import dict_row

    saver = PostgresSaver(psycopg.connect(URL, autocommit=True, row_factory=dict_row))
elif URL.startswith("mongodb"):
    from langgraph.checkpoint.mongodb import MongoDBSaver
    from pymongo import MongoClient

    client = MongoClient(URL)
    saver = MongoDBSaver(client, client.get_default_database().name)
else:
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = SqliteSaver(sqlite3.connect(URL.removeprefix("sqlite:///"), check_same_thread=False))
