-- A journal as schema version 1 wrote it. Every later release must open it whole, so never edit it.
BEGIN TRANSACTION;
CREATE TABLE acts (id INTEGER PRIMARY KEY AUTOINCREMENT, entry INTEGER NOT NULL, run TEXT NOT NULL,
           at REAL NOT NULL, deferred INTEGER NOT NULL, body TEXT NOT NULL);
INSERT INTO "acts" VALUES(1,1,'/runs/feed',1772442300.0,0,'{"kind":"gate","task":"1.1","time":"2026-03-02T09:05:00Z","after":1,"anchor":"x","deferred":false,"reason":""}');
CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, at REAL NOT NULL,
           kind TEXT NOT NULL, signature TEXT NOT NULL, writer TEXT NOT NULL, body TEXT NOT NULL);
INSERT INTO "entries" VALUES(1,'/runs/feed',1772442300.0,'gate','','','{"kind":"gate","time":"2026-03-02T09:05:00Z","outcome":"counted","summary":"Gate applied.","task":"1.1","steps":[{"question":"Heartbeat fresh?","answer":false,"detail":"none","refs":[{"file":"/runs/feed/signals.jsonl","line":3,"excerpt":"{}","last_line":null}],"rule":"","inferred":false,"deciding":false}],"detail":""}');
CREATE TABLE marks (run TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (run, name));
INSERT INTO "marks" VALUES('','theme','nord');
CREATE TABLE versions (id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, at REAL NOT NULL,
           witnessed INTEGER NOT NULL, modified REAL, changed_ns INTEGER, size INTEGER, checksum INTEGER,
           appended INTEGER NOT NULL, data BLOB);
INSERT INTO "versions" VALUES(1,'/runs/feed/chat.md',1772442060.0,0,NULL,NULL,4,4162300063,0,X'7801CBCF4BE5020003DE014D');
INSERT INTO "versions" VALUES(2,'/runs/feed/chat.md',1772442120.0,1,NULL,NULL,8,314182630,1,X'78012B29CFE7020004210165');
CREATE INDEX entries_by_run ON entries (run, id);
CREATE INDEX versions_by_file ON versions (file, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('entries',1);
INSERT INTO "sqlite_sequence" VALUES('acts',1);
INSERT INTO "sqlite_sequence" VALUES('versions',2);
COMMIT;
PRAGMA user_version = 1;
