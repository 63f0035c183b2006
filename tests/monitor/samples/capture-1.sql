BEGIN TRANSACTION;
CREATE TABLE pipeproof_rental_outbox (
  /* format 1, shape 2e87b2f7 */
  seq INTEGER PRIMARY KEY, time, source, op, c0, c1, c2, c3, c4);
INSERT INTO "pipeproof_rental_outbox" VALUES(1798201127756257,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "pipeproof_rental_outbox" VALUES(1798201127756258,2.4614000130539583043e+06,0,'update',1,'pause',0,'S2',1);
CREATE TABLE rentals (id INTEGER PRIMARY KEY, status, pauseMinutes, deviceCode);
INSERT INTO "rentals" VALUES(1,'pause',0,'S2');
CREATE TRIGGER pipeproof_rental_0_insert AFTER INSERT ON "rentals"
BEGIN
  INSERT INTO pipeproof_rental_outbox (time, source, op, c0, c1, c2, c3)
  VALUES (julianday('now'), 0, 'insert', new."id", new."status", new."pauseMinutes", new."deviceCode");
END;
CREATE TRIGGER pipeproof_rental_0_update AFTER UPDATE ON "rentals"
WHEN new."id" IS NOT old."id" COLLATE BINARY
  OR new."status" IS NOT old."status" COLLATE BINARY
  OR new."pauseMinutes" IS NOT old."pauseMinutes" COLLATE BINARY
  OR new."deviceCode" IS NOT old."deviceCode" COLLATE BINARY
BEGIN
  INSERT INTO pipeproof_rental_outbox (time, source, op, c0, c1, c2, c3, c4)
  VALUES (julianday('now'), 0, 'update', new."id", new."status", new."pauseMinutes", new."deviceCode", old."id");
END;
CREATE TRIGGER pipeproof_rental_0_delete AFTER DELETE ON "rentals"
BEGIN
  INSERT INTO pipeproof_rental_outbox (time, source, op, c4)
  VALUES (julianday('now'), 0, 'delete', old."id");
END;
COMMIT;
