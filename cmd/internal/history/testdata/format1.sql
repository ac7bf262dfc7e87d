BEGIN TRANSACTION;
CREATE TABLE loopline_history_format (version BIGINT PRIMARY KEY);
INSERT INTO "loopline_history_format" VALUES(1);
CREATE TABLE loopline_history_lines (line TEXT PRIMARY KEY, schedule TEXT NOT NULL DEFAULT '', tick BIGINT NOT NULL DEFAULT 0, success BIGINT NOT NULL DEFAULT 0, requests BIGINT NOT NULL DEFAULT 0, failed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "loopline_history_lines" VALUES('api','',0,1798235065159,1,0);
CREATE TABLE loopline_history_runs (id INTEGER PRIMARY KEY AUTOINCREMENT, line TEXT NOT NULL, status TEXT NOT NULL, started BIGINT NOT NULL, saved BIGINT NOT NULL, stop BIGINT NOT NULL DEFAULT 0, brief TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "loopline_history_runs" VALUES(1,'people','partial',1798235065099,1798235065117,0,'{"id":1,"line":"people","status":"partial","trigger":"manual","dryRun":true,"started":"2026-12-25T21:44:25.099844509Z","seconds":0,"cycles":2,"skipped":0,"failed":1,"added":1,"modified":0,"deleted":0}','{"steps":{"Read":{"read":2,"found":0,"added":0,"modified":0,"unchanged":0,"deleted":0,"iterations":0,"errors":0},"Save":{"read":0,"found":0,"added":1,"modified":0,"unchanged":0,"deleted":0,"iterations":0,"errors":1}},"outline":[{"name":"Read","verb":"iterate","depth":0},{"name":"Save","verb":"update","depth":0}],"failures":[{"step":"Save","source":"entries:2","error":"age: \"old\" is not a number; format takes a sample of how numbers are written, such as \"$1,234.50\"","entry":[{"name":"id","values":["2"]},{"name":"age","values":["old"]}]}],"changes":[{"step":"Save","operation":"add","key":"id = 1","edits":[{"name":"age","new":["36"]},{"name":"id","new":["1"]}]}],"log":[{"time":"2026-12-25T21:44:25.117176235Z","level":"error","message":"Save: entries:2: age: \"old\" is not a number; format takes a sample of how numbers are written, such as \"$1,234.50\""}]}');
CREATE INDEX loopline_history_by_line ON loopline_history_runs (line, id)
;
CREATE INDEX loopline_history_running ON loopline_history_runs (line) WHERE status = 'running'
;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('loopline_history_runs',1);
COMMIT;
