-- The SQLite database of `lgcompat serve` 0.1.0 (de1cfc5), killed with one job running and two
-- waiting. Finished jobs are left out, and the ids and commits that GitHub gave are placeholders,
-- which test_upgrade.py fills in. Never edit it to suit new code: add a migration.
BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('99aa517f-2a4b-4717-9256-fa1443eab5f9','1',1798711579000,1798711579000,'lgcompat');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE lgcompat_acceptances (
            repository_id BIGINT NOT NULL,
            pull BIGINT NOT NULL,
            finding TEXT NOT NULL,
            target TEXT NOT NULL,
            comment BIGINT NOT NULL,
            author TEXT NOT NULL,
            reason TEXT NOT NULL,
            until TEXT NOT NULL,
            threads TEXT NOT NULL,
            revoked INTEGER NOT NULL,
            PRIMARY KEY (repository_id, pull, finding));
INSERT INTO "lgcompat_acceptances" VALUES(${repository},1,'node-removed:refunds/review','main',${answered_comment},'dev','accepted before the upgrade','2126-08-29','["${thread}"]',0);
CREATE TABLE lgcompat_approvals (
            repository_id BIGINT NOT NULL,
            sha TEXT NOT NULL,
            created DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (repository_id, sha));
CREATE TABLE lgcompat_checks (
            repository_id BIGINT NOT NULL,
            sha TEXT NOT NULL,
            target TEXT NOT NULL,
            installation BIGINT NOT NULL,
            repository TEXT NOT NULL,
            pulls TEXT NOT NULL,
            live INTEGER NOT NULL,
            begun BIGINT NOT NULL,
            claimed BIGINT NOT NULL DEFAULT 0,
            conclusion TEXT NOT NULL DEFAULT '',
            tip TEXT NOT NULL DEFAULT '',
            due DOUBLE PRECISION,
            created DOUBLE PRECISION NOT NULL,
            updated DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (repository_id, sha, target));
INSERT INTO "lgcompat_checks" VALUES(${repository},'${accepted_head}','main',${installation},'acme/team0','[1]',1,3,3,'success','${main}',0.0,1.79871158303174018865e+09,1.79871158580014014246e+09);
INSERT INTO "lgcompat_checks" VALUES(${repository},'${asked_head}','main',${installation},'acme/team0','[2]',1,2,2,'failure','${main}',0.0,1.79871158434792757039e+09,1.7987115847975108623e+09);
CREATE TABLE lgcompat_marks (name TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL);
INSERT INTO "lgcompat_marks" VALUES('deliveries',1.7987115829452061653e+09);
CREATE TABLE lgcompat_pulls (
            repository_id BIGINT NOT NULL,
            pull BIGINT NOT NULL,
            sha TEXT NOT NULL,
            findings TEXT NOT NULL,
            trend TEXT NOT NULL,
            updated DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (repository_id, pull));
INSERT INTO "lgcompat_pulls" VALUES(${repository},1,'${accepted_head}','[["node-removed:refunds/review", ["${thread}"], 1798711584.2505648]]','[[1798711583.154212, 1]]',1.79871158425063586237e+09);
INSERT INTO "lgcompat_pulls" VALUES(${repository},2,'${asked_head}','[["node-removed:refunds/review", ["${thread}"], 1798711584.4988668]]','[[1798711584.368772, 1]]',1.79871158449892616267e+09);
CREATE TABLE lgcompat_replicas (id TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL);
INSERT INTO "lgcompat_replicas" VALUES('778c292b7f2444a194481a46477686c4',1.79871158581979012484e+09);
CREATE TABLE lgcompat_versions (version INTEGER PRIMARY KEY);
INSERT INTO "lgcompat_versions" VALUES(1);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('68105DFF0EE52AC59456BA6F589530E1','jobs',NULL,1,NULL,NULL,1,1,0.25,1798711579000,1798711579800,'lgcompat',1,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('pull/${installation}/${repository}/#3//0/0/ef66bda49615405aa6ab8b064885368c','{"namedArgs":{},"positionalArgs":["pull/${installation}/${repository}/#3//0/0/ef66bda49615405aa6ab8b064885368c","{\"kind\":\"pull\",\"installation\":${installation},\"repository_id\":${repository},\"repository\":\"acme/team0\",\"delivery\":\"6cb62b38-8582-48c2-8b04-a25299c61894\",\"timer\":false,\"urgent\":false,\"attempt\":0,\"announce\":false,\"number\":3,\"expected\":\"${unchecked_head}\"}"]}',1798711586000);
INSERT INTO "workflow_input" VALUES('comment/${installation}/${repository}/#2/${waiting_comment}/0/0/','{"namedArgs":{},"positionalArgs":["comment/${installation}/${repository}/#2/${waiting_comment}/0/0/","{\"kind\":\"comment\",\"installation\":${installation},\"repository_id\":${repository},\"repository\":\"acme/team0\",\"delivery\":\"e30d47e0-b135-4edf-ac64-08a596c9c7a5\",\"timer\":false,\"urgent\":false,\"attempt\":0,\"number\":2,\"comment\":${waiting_comment},\"author\":\"dev\",\"written\":\"2026-12-31T10:06:26Z\",\"commands\":[{\"verb\":\"accept\",\"finding\":\"node-removed:refunds/review\",\"reason\":\"queued during the upgrade\",\"commit\":\"\",\"problem\":\"\"}]}"]}',1798711586000);
INSERT INTO "workflow_input" VALUES('deploy/${installation}/${repository}/${run}/production//0/0/b089bef26ddd41e18086c69103456ad3','{"namedArgs":{},"positionalArgs":["deploy/${installation}/${repository}/${run}/production//0/0/b089bef26ddd41e18086c69103456ad3","{\"kind\":\"deploy\",\"installation\":${installation},\"repository_id\":${repository},\"repository\":\"acme/team0\",\"delivery\":\"25d70836-69d0-4b51-a609-b170b6587d4c\",\"timer\":false,\"urgent\":false,\"attempt\":0,\"run\":${run},\"environment\":\"production\",\"commit\":\"${unchecked_head}\",\"from_fork\":false}"]}',1798711586000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('pull/${installation}/${repository}/#3//0/0/ef66bda49615405aa6ab8b064885368c','PENDING','job',NULL,NULL,NULL,NULL,NULL,NULL,'778c292b7f2444a194481a46477686c4',1798711586000,1798711586000,'1','',NULL,NULL,1,'jobs',NULL,NULL,NULL,1798711586000,NULL,98711586,'${installation}/11',NULL,'0a5e4ee6-9adc-4bec-9d7a-a044d393c4a8',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'lgcompat','5347a999-3d44-40f7-9852-aa4cc6c296c5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('comment/${installation}/${repository}/#2/${waiting_comment}/0/0/','ENQUEUED','job',NULL,NULL,NULL,NULL,NULL,NULL,'778c292b7f2444a194481a46477686c4',1798711586000,1798711586000,'1','',NULL,NULL,0,'jobs',NULL,NULL,NULL,NULL,NULL,98711586,'${installation}/13',NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'lgcompat','5d8a1385-4dd8-4b4f-b19e-5bda9241320e',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('deploy/${installation}/${repository}/${run}/production//0/0/b089bef26ddd41e18086c69103456ad3','ENQUEUED','job',NULL,NULL,NULL,NULL,NULL,NULL,'778c292b7f2444a194481a46477686c4',1798711586000,1798711586000,'1','',NULL,NULL,0,'jobs',NULL,NULL,NULL,NULL,NULL,98711586,'${installation}/15',NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'lgcompat','828b6666-023e-474a-8496-9531cde7cde6',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
