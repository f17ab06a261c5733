"""The SQL for PostgreSQL. Every step is a probe of a primary key, whatever a thread's history."""

from dataclasses import dataclass

from lgcompat.deployments import layout, limits
from lgcompat.deployments.checkpoints.codec import PLAIN_JSON

TABLES = """
    SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), c.relkind = 'v',
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
        row_security_active(c.oid) AND NOT EXISTS (
            SELECT FROM pg_policy p WHERE p.polrelid = c.oid AND p.polcmd IN ('r', '*')
                AND EXISTS (SELECT FROM unnest(p.polroles) r WHERE r = 0 OR pg_has_role(r, 'USAGE'))
            HAVING bool_and(p.polpermissive) AND bool_or(pg_get_expr(p.polqual, c.oid) = 'true')),
        ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname IN ('checkpoints', 'checkpoint_blobs', 'checkpoint_writes', 'thread',
            'checkpoint_migrations')
        AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"""

# Local to the transaction, so they are safe behind a connection pooler. The last one ends a
# statement that lgcompat has given up on; other servers would refuse it.
SETTINGS = """
    SELECT set_config('search_path', quote_ident(%(schema)s), true),
        set_config('statement_timeout', %(timeout)s, true),
        set_config('row_security', %(row_security)s, true),
        set_config('jit', 'off', true),
        set_config('enable_seqscan', 'off', true),
        CASE WHEN current_setting('server_version_num')::int >= 140000 AND version() ~ 'linux'
            THEN set_config('client_connection_check_interval', '1000', true) END"""

MIGRATION = "SELECT max(v) FROM checkpoint_migrations"

COUNT = """
    SELECT count(*) FROM (
        SELECT DISTINCT thread_id FROM checkpoints WHERE checkpoint_ns = ''
        ORDER BY thread_id LIMIT %s) threads"""

# From the planner's statistics, which need not be fresh: any id splits the threads in two.
MIDDLE = """
    SELECT ids[cardinality(ids) / 2 + 1] FROM pg_stats, CAST(histogram_bounds::text AS text[]) ids
    WHERE (schemaname, tablename, attname) = (%s, 'checkpoints', 'thread_id') AND ids IS NOT NULL
        AND (SELECT reltuples FROM pg_class WHERE oid = 'checkpoints'::regclass) >= %s"""

# True only of a finished checkpoint. LangGraph itself finds the next tasks by `updated_channels`.
# A routing channel is SENDS or has a colon in its name. A jsonpath would take twice as long.
_IDLE = f"""
    c.metadata ->> 'source' = 'loop' AND c.checkpoint -> 'v' = '{layout.NEWEST_FORMAT}'
    AND strpos(c.checkpoint ->> 'updated_channels', ':') = 0
    AND NOT c.checkpoint -> 'updated_channels' ? '{layout.SENDS}'
    AND CASE WHEN jsonb_typeof(c.checkpoint -> 'channel_values') = 'object' THEN NOT EXISTS (
        SELECT FROM (SELECT jsonb_object_keys(c.checkpoint -> 'channel_values') AS key) inline
        WHERE strpos(key, ':') > 0 OR key = '{layout.SENDS}') END"""
# In formats 1 and 2 each node has a channel of its name, and signs its output there.
_OLD = "c.checkpoint -> 'v' < '3'"
# A large checkpoint is compressed, and would be unpacked again at each use.
_UNPACKED = "c.checkpoint #> '{}'"
_OWN = "thread_id = c.thread_id AND checkpoint_ns = c.checkpoint_ns"


def _bytes(text: str) -> str:
    """An array has one type, and these go beside a blob."""
    return f"convert_to({text}, 'UTF8')"


def _bounded(blob: str, wanted: str = "true") -> str:
    return f"CASE WHEN ({wanted}) AND octet_length({blob}) <= {limits.VALUE_BYTES} THEN {blob} END"


def _asked(key: str) -> str:
    return f"(%(every_key)s OR {key} = ANY(%(keys)s::text[]))"


def _routing(key: str) -> str:
    return " OR ".join(f"starts_with({key}, '{prefix}')" for prefix in layout.ROUTING)


@dataclass(frozen=True)
class Tables:
    """What differs between the savers, and between their releases."""

    shallow: bool  # keeps one checkpoint of each namespace, and one version of each value
    task_paths: bool
    labelled: bool  # Aegra's `thread` table is there

    def page(self, *, first: bool, bounded: bool, chosen: bool, finished: bool) -> str:
        """The latest checkpoint of the next threads, each followed by its subgraphs'."""
        idle = f"""coalesce({_IDLE} AND NOT EXISTS (
            SELECT FROM checkpoint_writes w WHERE w.thread_id = c.thread_id
                AND w.checkpoint_ns = '' AND w.checkpoint_id = c.id OFFSET 0), false)"""

        def root(condition: str) -> str:
            condition += " AND c.thread_id >= %(least)s" if bounded else ""
            return f"""
                SELECT c.thread_id, c.id, {idle} AS idle FROM (
                    SELECT c.thread_id, {self._id} AS id, c.metadata, {_UNPACKED} AS checkpoint
                    FROM checkpoints c WHERE c.checkpoint_ns = '' AND {condition}
                    ORDER BY c.thread_id DESC, {self._newest} LIMIT 1) c"""

        if chosen:
            roots = f"""
                SELECT n, c.* FROM unnest(%(ids)s::text[]) WITH ORDINALITY AS asked (id, n),
                LATERAL ({root("c.thread_id = asked.id")}) c"""
        else:
            roots = f"""
                SELECT 1 AS n, c.* FROM ({root("true" if first else "c.thread_id < %(below)s")}) c
                UNION ALL
                SELECT n + 1, c.* FROM roots, LATERAL ({root("c.thread_id < roots.thread_id")}) c
                WHERE n < %(page)s"""
        labels = "(SELECT metadata_json::text FROM thread t WHERE t.thread_id = r.thread_id)"
        return f"""
            WITH RECURSIVE roots AS ({roots})
            SELECT r.n, r.thread_id::text, r.idle, {labels if self.labelled else "NULL"},
                {self._columns}
            FROM (
                SELECT * FROM roots WHERE {finished} OR NOT idle OR n = %(page)s ORDER BY n OFFSET 0
            ) r, LATERAL (
                SELECT {self._whole} FROM checkpoints c
                WHERE c.thread_id = r.thread_id AND c.checkpoint_ns = '' {self._at("r.id")}
                UNION ALL
                SELECT c.* FROM (
                    SELECT checkpoint_ns, max({self._id}) AS id FROM checkpoints c
                    WHERE NOT r.idle AND c.thread_id = r.thread_id AND c.checkpoint_ns > ''
                    GROUP BY checkpoint_ns
                ) s, LATERAL (
                    SELECT {self._whole} FROM checkpoints c WHERE c.thread_id = r.thread_id
                        AND c.checkpoint_ns = s.checkpoint_ns {self._at("s.id")} LIMIT 1
                ) c
                WHERE coalesce(c.metadata #>> '{{parents,""}}', r.id) = r.id
                    OR strpos(split_part(c.checkpoint_ns, '|', 1), ':') = 0
                OFFSET 0
            ) c
            ORDER BY r.n"""

    def history(self) -> str:
        return f"""
            SELECT {self._columns} FROM (SELECT false AS idle) r, (
                SELECT {self._whole} FROM checkpoints c
                WHERE c.thread_id = %(thread)s AND c.checkpoint_ns = ''
                ORDER BY {self._newest} LIMIT {limits.HISTORY_STEPS}) c"""

    def export(self) -> str:
        """Table, namespace, the row's other names, its bytes, and a checkpoint's metadata."""
        parent = "NULL" if self.shallow else "parent_checkpoint_id"
        version = "NULL" if self.shallow else "version"
        blob = _bounded("coalesce(blob, '')")
        return f"""
            SELECT 'checkpoints', checkpoint_ns::text, ARRAY[{self._id}, {parent}]::text[],
                {_bounded(_bytes("checkpoint::text"))}, {_bounded(_bytes("metadata::text"))}
            FROM checkpoints c WHERE thread_id = %(thread)s
            UNION ALL
            SELECT 'blobs', checkpoint_ns, ARRAY[channel, {version}, type]::text[], {blob}, NULL
            FROM checkpoint_blobs WHERE thread_id = %(thread)s
            UNION ALL
            SELECT 'writes', checkpoint_ns, ARRAY[
                checkpoint_id, task_id, idx::text, {self._path}, channel, coalesce(type, '')
                ]::text[], {blob}, NULL
            FROM checkpoint_writes WHERE thread_id = %(thread)s"""

    @property
    def _id(self) -> str:
        return "(c.checkpoint ->> 'id')" if self.shallow else "c.checkpoint_id"

    @property
    def _newest(self) -> str:
        return "c.checkpoint_ns DESC" + ("" if self.shallow else ", c.checkpoint_id DESC")

    def _at(self, id: str) -> str:
        return "" if self.shallow else f"AND c.checkpoint_id = {id}"

    @property
    def _whole(self) -> str:
        parent = "NULL" if self.shallow else "c.parent_checkpoint_id"
        return f"""
            c.thread_id, c.checkpoint_ns, {self._id} AS id, {parent} AS parent, c.metadata,
            {_UNPACKED} AS checkpoint, c.checkpoint -> 'channel_values' AS inline,
            c.checkpoint -> 'channel_versions' AS versions"""

    @property
    def _columns(self) -> str:
        """Of the checkpoint `c`. Values that were not asked for stay in the database."""
        brief = "r.idle AND NOT %(versions)s"
        return f"""
            c.checkpoint_ns, c.id, (c.metadata - 'writes')::text,
            CASE WHEN NOT ({brief}) THEN
                jsonb_set(c.checkpoint, '{{channel_values}}', '{{}}', false)::text END,
            CASE WHEN {brief} THEN
                ARRAY[c.checkpoint ->> 'ts', coalesce(c.versions ->> '{layout.START}', '0')]
                || ARRAY(SELECT jsonb_object_keys(c.checkpoint -> 'versions_seen')) END,
            {self._values},
            CASE WHEN NOT r.idle THEN {self._writes} END,
            CASE WHEN NOT r.idle AND c.checkpoint -> 'v' < '4' THEN {self._old_sends} END"""

    @property
    def _values(self) -> str:
        """Channel, type and bytes. A plain value is in the checkpoint, and any other beside it."""
        wanted = f"key <> '{layout.START}' OR {_asked('key')}"
        version = "" if self.shallow else "AND version = c.versions ->> key"
        return f"""ARRAY(
            SELECT CASE WHEN c.inline ? key
                THEN ARRAY[
                    {_bytes("key")}, '{PLAIN_JSON}', {_bounded(_bytes("(c.inline -> key)::text"))}]
                ELSE coalesce(
                    (SELECT ARRAY[{_bytes("key")}, {_bytes("type")}, {_bounded("blob", wanted)}]
                    FROM checkpoint_blobs WHERE {_OWN} AND channel = key {version} LIMIT 1),
                    ARRAY[{_bytes("key")}, 'empty', NULL]) END
            FROM (SELECT jsonb_object_keys(c.versions) AS key) channels
            WHERE CASE
                WHEN r.idle THEN starts_with(key, '{layout.JOIN}') OR {_asked("key")}
                    AND key <> '{layout.START}' AND NOT starts_with(key, 'branch:')
                ELSE {_asked("key")} OR key = '{layout.START}' OR {_routing("key")}
                    OR ({_OLD} AND c.checkpoint -> 'versions_seen' ? key) END)"""

    @property
    def _writes(self) -> str:
        wanted = f"""
            {_asked("channel")} OR channel IN ('{layout.INTERRUPT}', '{layout.RESUME}')
            OR channel = '{layout.SENDS}' OR (channel = '{layout.RETURN}' AND %(exchanges)s)
            OR ({_OLD} AND octet_length(blob) <= octet_length(channel) + 5)"""
        return f"""ARRAY(
            SELECT ARRAY[
                {_bytes("task_id")}, {_bytes(self._path)}, {_bytes("channel")},
                {_bytes("coalesce(type, '')")}, {_bounded("blob", wanted)}]
            FROM checkpoint_writes WHERE {_OWN} AND checkpoint_id = c.id ORDER BY task_id, idx)"""

    @property
    def _old_sends(self) -> str:
        """Formats 1 to 3 keep a checkpoint's Sends among its parent's writes."""
        parent = "<> c.id" if self.shallow else "= c.parent"
        return f"""ARRAY(
            SELECT ARRAY[{_bytes("coalesce(type, '')")}, {_bounded("blob")}] FROM checkpoint_writes
            WHERE {_OWN} AND checkpoint_id {parent} AND channel = '{layout.SENDS}'
            ORDER BY {self._path}, task_id, idx)"""

    @property
    def _path(self) -> str:
        return "task_path" if self.task_paths else "''::text"
