PRAGMA application_id = 1886416238;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('process','"rental"');
INSERT INTO "facts" VALUES('outline','{"id":["id"],"fields":{"id":["integer",null],"status":["string",null],"pauseMinutes":["integer",null],"deviceCode":["string",null]},"transitions":[["start",[""],"riding",null],["pause",["riding"],"paused",null],["resume",["paused"],"riding",1800000000],["finish",["riding"],"finished",null]],"invariants":[]}');
INSERT INTO "facts" VALUES('agent','"SQLite"');
INSERT INTO "facts" VALUES('bookmark','{"seq":1798201127756257}');
INSERT INTO "facts" VALUES('time','1798201127778434');
INSERT INTO "facts" VALUES('changes','0');
CREATE TABLE objects (id TEXT PRIMARY KEY, data TEXT NOT NULL, due INTEGER) WITHOUT ROWID;
INSERT INTO "objects" VALUES('1','[{"id":1,"status":"riding","pauseMinutes":0,"deviceCode":"S1"},{},["riding"],{},[]]',NULL);
CREATE TABLE reference_rows (source TEXT, key TEXT, data TEXT NOT NULL, UNIQUE (source, key));
CREATE TABLE switches (rule TEXT PRIMARY KEY, is_on INTEGER NOT NULL);
CREATE TABLE violations (
    seq INTEGER PRIMARY KEY, time INTEGER, transition TEXT, name TEXT NOT NULL, entry TEXT NOT NULL);
CREATE INDEX deadlines ON objects (due) WHERE due IS NOT NULL;
COMMIT;
