BEGIN TRANSACTION;
CREATE TABLE catalog_applications ( name TEXT NOT NULL, token_hash TEXT, is_admin BOOLEAN NOT NULL, created TEXT NOT NULL, PRIMARY KEY (name), UNIQUE (token_hash) );
INSERT INTO "catalog_applications" VALUES('admin','eadedd4130361ef9342afe24eb8d3cbb4d704c5236970ef772bffbb27773c870',1,'2026-12-25T12:23:21Z');
CREATE TABLE catalog_channels ( name TEXT NOT NULL, model TEXT NOT NULL, version INTEGER NOT NULL, transport TEXT NOT NULL, encoding TEXT NOT NULL, definition TEXT NOT NULL, is_open BOOLEAN NOT NULL, owner TEXT NOT NULL, created TEXT NOT NULL, PRIMARY KEY (name), FOREIGN KEY(model, version) REFERENCES catalog_versions (model, number), FOREIGN KEY(owner) REFERENCES catalog_applications (name) );
INSERT INTO "catalog_channels" VALUES('letters','Mail',1,'nats://127.0.0.1:4222','avro','',0,'admin','2026-12-25T12:23:22Z');
CREATE TABLE catalog_counts ( channel TEXT NOT NULL, source TEXT NOT NULL, records BIGINT NOT NULL, PRIMARY KEY (channel, source), FOREIGN KEY(channel) REFERENCES catalog_channels (name) ON DELETE CASCADE );
INSERT INTO "catalog_counts" VALUES('letters','stream',3);
CREATE TABLE catalog_definitions ( model TEXT NOT NULL, element TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (model, element), FOREIGN KEY(model) REFERENCES catalog_models (name) ON DELETE CASCADE );
INSERT INTO "catalog_definitions" VALUES('Mail','Letter.address','Where it goes');
CREATE TABLE catalog_elements ( model TEXT NOT NULL, version INTEGER NOT NULL, place INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL, definition TEXT NOT NULL, tags JSON NOT NULL, PRIMARY KEY (model, version, place), FOREIGN KEY(model, version) REFERENCES catalog_versions (model, number) );
INSERT INTO "catalog_elements" VALUES('Mail',1,0,'','model','record Letter','','[]');
INSERT INTO "catalog_elements" VALUES('Mail',1,1,'Letter','class','','','[]');
INSERT INTO "catalog_elements" VALUES('Mail',1,2,'Letter.address','attribute','string [0..1]','','[]');
INSERT INTO "catalog_elements" VALUES('Mail',1,3,'Letter.grams','attribute','integer [0..1]','','[]');
INSERT INTO "catalog_elements" VALUES('Mail',1,4,'Letter::weighs','rule','self.grams > 0','','[]');
CREATE TABLE catalog_exceptions ( place INTEGER NOT NULL, channel TEXT NOT NULL, message_id TEXT NOT NULL, side TEXT NOT NULL, application TEXT NOT NULL, version BIGINT, violations JSON NOT NULL, payload BLOB NOT NULL, time TEXT NOT NULL, PRIMARY KEY (place), UNIQUE (channel, message_id, side, application), FOREIGN KEY(channel) REFERENCES catalog_channels (name) ON DELETE CASCADE );
INSERT INTO "catalog_exceptions" VALUES(1,'letters','m1','provider','admin',1,'[["Letter::weighs", "too light"]]',X'7B7D','2026-12-25T12:23:23Z');
CREATE TABLE catalog_failures ( channel TEXT NOT NULL, rule TEXT NOT NULL, message_id TEXT NOT NULL, PRIMARY KEY (channel, rule, message_id), FOREIGN KEY(channel) REFERENCES catalog_channels (name) ON DELETE CASCADE );
INSERT INTO "catalog_failures" VALUES('letters','Letter::weighs','m1');
CREATE TABLE catalog_grants ( channel TEXT NOT NULL, application TEXT NOT NULL, role TEXT NOT NULL, PRIMARY KEY (channel, application, role), FOREIGN KEY(channel) REFERENCES catalog_channels (name) ON DELETE CASCADE, FOREIGN KEY(application) REFERENCES catalog_applications (name) ON DELETE CASCADE );
INSERT INTO "catalog_grants" VALUES('letters','admin','provider');
INSERT INTO "catalog_grants" VALUES('letters','admin','consumer');
INSERT INTO "catalog_grants" VALUES('letters','admin','processor');
CREATE TABLE catalog_models ( name TEXT NOT NULL, owner TEXT NOT NULL, PRIMARY KEY (name), FOREIGN KEY(owner) REFERENCES catalog_applications (name) );
INSERT INTO "catalog_models" VALUES('Mail','admin');
CREATE TABLE catalog_revision ( version_num VARCHAR(32) NOT NULL, CONSTRAINT catalog_revision_pkc PRIMARY KEY (version_num) );
INSERT INTO "catalog_revision" VALUES('1');
CREATE TABLE catalog_taggings ( model TEXT NOT NULL, element TEXT NOT NULL, tag TEXT NOT NULL, PRIMARY KEY (model, element, tag), FOREIGN KEY(model) REFERENCES catalog_models (name) ON DELETE CASCADE, FOREIGN KEY(tag) REFERENCES catalog_vocabulary (name) ON DELETE CASCADE );
INSERT INTO "catalog_taggings" VALUES('Mail','Letter.address','PII');
CREATE TABLE catalog_usage ( channel TEXT NOT NULL, application TEXT NOT NULL, role TEXT NOT NULL, last_used TEXT NOT NULL, records BIGINT NOT NULL, PRIMARY KEY (channel, application, role), FOREIGN KEY(channel) REFERENCES catalog_channels (name) ON DELETE CASCADE, FOREIGN KEY(application) REFERENCES catalog_applications (name) ON DELETE CASCADE );
INSERT INTO "catalog_usage" VALUES('letters','admin','provider','2026-12-25T12:23:22Z',3);
CREATE TABLE catalog_versions ( model TEXT NOT NULL, number INTEGER NOT NULL, document TEXT NOT NULL, digest TEXT NOT NULL, author TEXT NOT NULL, created TEXT NOT NULL, PRIMARY KEY (model, number), FOREIGN KEY(model) REFERENCES catalog_models (name), FOREIGN KEY(author) REFERENCES catalog_applications (name) );
INSERT INTO "catalog_versions" VALUES('Mail',1,'{
 "format": 1,
 "name": "Mail",
 "root": "Letter",
 "classes": [
  {
   "name": "Letter",
   "attributes": [
    {
     "name": "address",
     "type": "string"
    },
    {
     "name": "grams",
     "type": "integer"
    }
   ]
  }
 ],
 "rules": [
  {
   "context": "Letter",
   "name": "weighs",
   "expression": "self.grams > 0"
  }
 ]
}
','0513051f6410cb02d0fba5ee74d8996de680cea60f67431c54f066a9a4210a95','admin','2026-12-25T12:23:22Z');
CREATE TABLE catalog_views ( channel TEXT NOT NULL, consumer TEXT NOT NULL, attributes JSON NOT NULL, PRIMARY KEY (channel, consumer), FOREIGN KEY(channel) REFERENCES catalog_channels (name) ON DELETE CASCADE, FOREIGN KEY(consumer) REFERENCES catalog_applications (name) ON DELETE CASCADE );
INSERT INTO "catalog_views" VALUES('letters','admin','["grams"]');
CREATE TABLE catalog_vocabulary ( name TEXT NOT NULL, definition TEXT NOT NULL, PRIMARY KEY (name) );
INSERT INTO "catalog_vocabulary" VALUES('PII','Identifies a person, alone or together with other data');
INSERT INTO "catalog_vocabulary" VALUES('Confidential','Only for those who need it for their work');
CREATE TRIGGER catalog_versions_update BEFORE update ON catalog_versions BEGIN SELECT RAISE(ABORT, 'a version in the catalog cannot be changed'); END;
CREATE TRIGGER catalog_versions_delete BEFORE delete ON catalog_versions BEGIN SELECT RAISE(ABORT, 'a version in the catalog cannot be changed'); END;
CREATE INDEX catalog_exceptions_in_order ON catalog_exceptions (channel, place);
COMMIT;
