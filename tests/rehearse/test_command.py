"""`lgcompat check --rehearse`, from the database to the report."""

import sys
from pathlib import Path

from tests.rehearse.projects import CENTS, ORDER, UNPROVEN, chain, paying, seed, write
from tests.support.agent_server import AgentServer
from tests.support.cli import lgcompat

REHEARSE = "--rehearse", "--python", sys.executable
POLICY = ".github/lgcompat.yml"
READER = 'print("paid", '
BANK = "import socket\ndef connect():\n    try: socket.socket()\n    except OSError: pass\n"
CALLS_OUT = "import bank\n" + UNPROVEN.replace(READER, f"bank.connect(); {READER}")


def scene(folder, graphs, **others):
    """One thread for each graph, named after it. Gives the arguments of a check."""
    for name, code in graphs.items():
        own = code.replace("import bank\n", "")
        seed(folder / "threads.db", name, own, name)
    return (
        "check",
        *write(folder, graphs, **others),
        "--deployment",
        f"sqlite:///{folder}/threads.db",
    )


def outcomes(result):
    return {each["id"]: each["outcome"] for each in result.json["rehearsal"]["threads"]}


def test_a_doubt_is_settled_and_equal_threads_are_each_listed(tmp_path):
    check = scene(tmp_path, {"pay": UNPROVEN})
    seed(tmp_path / "threads.db", "pay", UNPROVEN, "twin")
    seed(tmp_path / "threads.db", "pay", UNPROVEN, "done", ORDER, "yes")
    assert lgcompat(*check).code == 3
    result = lgcompat(*check, *REHEARSE, "--format", "json")
    assert (result.code, outcomes(result)) == (0, {"pay": "agrees", "twin": "agrees"})


def test_one_threads_run_does_not_settle_another_that_holds_something_else(tmp_path):
    check = scene(tmp_path, {"pay": UNPROVEN})
    seed(tmp_path / "threads.db", "pay", UNPROVEN, "unpriced", {"price": "on request"})
    result = lgcompat(*check, *REHEARSE, "--format", "json")
    assert result.code in (1, 3)
    assert outcomes(result) == {"pay": "agrees", "unpriced": "harmed"}


def test_harm_is_reported_without_a_value_and_the_store_stays_the_same(tmp_path, capfd):
    reader = 'print(state)«¦; TypeAdapter(int).validate_python(state["total"])»'
    loud = "from pydantic import TypeAdapter\n" + paying('«state["name"]¦1»', reader)
    check = scene(tmp_path, {"pay": loud})
    before = (tmp_path / "threads.db").read_bytes()
    result = lgcompat(*check, *REHEARSE)
    said = " ".join("".join([result.out, result.err, *capfd.readouterr()]).split())
    assert result.code == 1 and "`ValidationError` at `pay.py:31`" in said
    assert ORDER["name"] not in said and "25.5" not in said
    assert (tmp_path / "threads.db").read_bytes() == before


def test_a_swallowed_connection_settles_nothing_until_the_policy_installs_a_fake(tmp_path):
    fakes = "import bank\ndef install(): bank.connect = lambda: None\n"
    files = {"bank.py": BANK, "fakes.py": fakes}
    check = scene(tmp_path, {"pay": CALLS_OUT}, **files)
    result = lgcompat(*check, *REHEARSE, "--format", "json")
    [thread] = result.json["rehearsal"]["threads"]
    assert (result.code, thread["settled"]) == (3, [])
    assert "opens a connection or starts a process at `bank.py:3`" in thread["reason"]

    write(tmp_path, {"pay": CALLS_OUT}, **{POLICY: "rehearsal: {setup: 'fakes.py:install'}"})
    assert lgcompat(*check, *REHEARSE).code == 0


def test_a_finding_that_stays_unsettled_no_longer_advises_a_rehearsal(tmp_path):
    check = *scene(tmp_path, {"pay": CALLS_OUT}, **{"bank.py": BANK}), "--format", "json"
    [before], [after] = (lgcompat(*check, *flags).json["findings"] for flags in ((), REHEARSE))
    edit, advice = before["fix"].split(" Or ")
    assert (before["rule"], "--rehearse" in advice) == ("value-unproven", True)
    assert after["fix"] == f"{edit} The rehearsal did not settle it."


def test_what_a_new_thread_does_too_is_listed_and_blocks_nothing(tmp_path):
    check = scene(tmp_path, {"pay": paying(reader='print("paid", state["total"]«¦ + 1»)')})
    result = lgcompat(*check, *REHEARSE, "--format", "json")
    [finding] = result.json["findings"]
    assert (result.code, finding["id"]) == (0, "rehearsal-differs:pay/as-new")
    assert [row["id"] for row in finding["threads"]] == ["pay"]


def test_a_new_thread_cannot_vouch_for_a_value_that_a_person_supplied(tmp_path):
    code = chain(
        """
        def first(state):
            return {"decision": interrupt("Approve?")}
        def second(state):
            interrupt("Sure?")
            if state["decision"] == "«yes¦approve»":
                print("paid")
        """,
        *("first", "second"),
    )
    seed(tmp_path / "threads.db", "pay", code, "approved", ORDER, "yes")
    result = lgcompat(*scene(tmp_path, {"pay": code}), *REHEARSE, "--format", "json")
    threads = {each["id"]: each for each in result.json["rehearsal"]["threads"]}
    assert result.code == 3 and "a person or a model" in threads["approved"]["reason"]


def test_what_the_budget_does_not_cover_stays_unknown_and_is_counted(tmp_path):
    endless = UNPROVEN.replace(READER, f"«¦sum(iter(int, 1)); »{READER}")
    check = scene(tmp_path, {"pay": endless}, **{POLICY: "rehearsal: {budget: 0.02min}"})
    result = lgcompat(*check, *REHEARSE, "--format", "json")
    assert (result.code, result.json["rehearsal"]) == (3, {"left": 1, "threads": []})


def test_a_head_that_cannot_be_imported_is_never_clear(tmp_path):
    code = "«¦import acme_billing\n»" + CENTS.replace("«¦ * 100»", "").replace("«¦ / 100»", "")
    result = lgcompat(*scene(tmp_path, {"pay": code}), *REHEARSE, "--format", "json")
    assert result.code == 3 and "acme_billing" in " ".join(result.json["unknowns"])


def test_a_key_gets_no_placeholder_while_its_endpoint_is_commented_out(tmp_path):
    example = "ACME_API_KEY=\nCLOUD_API_KEY=\n# CLOUD_ENDPOINT=https://example.com\n"
    settings = 'import os\nassert [n for n in os.environ if "API_KEY" in n] == ["ACME_API_KEY"]\n'
    check = scene(tmp_path, {"pay": UNPROVEN})
    write(tmp_path, {"pay": settings + UNPROVEN}, **{".env.example": example})
    assert lgcompat(*check, *REHEARSE).code == 0


def test_a_thread_that_fits_two_graphs_is_counted_once(tmp_path):
    check = scene(tmp_path, {"pay": UNPROVEN})
    twin = UNPROVEN.replace('interrupt("Pay?")', "1 / 0 or interrupt('Pay?')")
    write(tmp_path, {"pay": UNPROVEN, "twin": twin})
    said = " ".join(lgcompat(*check, *REHEARSE).out.split())
    assert "Rehearsed 1 thread (`pay`): 1 went as expected." in said
    assert "Could not rehearse 1 thread as `twin`: base itself raises" in said


def test_nothing_runs_unless_it_is_asked_for(tmp_path):
    result = lgcompat(*scene(tmp_path, {"pay": CENTS}), "--python", sys.executable)
    assert result.code == 2 and "--rehearse" in result.err


def test_an_agent_servers_threads_are_rebuilt_from_its_api(tmp_path):
    # A run of `stamped` cannot be repeated, so its values are stored as the server shows them.
    stamped = CENTS.replace('return {"total"', 'return {"note": secrets.token_hex(), "total"')
    graphs = {"harmless": UNPROVEN, "cents": CENTS, "stamped": "import secrets\n" + stamped}
    sides = write(tmp_path, graphs)
    with AgentServer(Path(tmp_path, "base")) as server:
        ids = {name: server.drive(name, [{"input": ORDER}]) for name in graphs}
        result = lgcompat(
            "check", *sides, "--deployment", server.url, *REHEARSE, "--format", "json"
        )
    assert [outcomes(result)[ids[name]] for name in graphs] == ["agrees", "harmed", "harmed"]
    rows = (row for finding in result.json["findings"] for row in finding["threads"])
    assert {row["id"] for row in rows if row["blocks"]} == {ids["cents"], ids["stamped"]}
