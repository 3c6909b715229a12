PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL,
        started_at REAL NOT NULL, about TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'whole','finished',1.79878104973606348041e+09,'{}');
INSERT INTO "runs" VALUES(2,'cut','failed',1.7987810502274155617e+09,'{}');
CREATE TABLE starts (run INTEGER PRIMARY KEY, start TEXT NOT NULL);
INSERT INTO "starts" VALUES(1,'{"session_id":"ea21e254ffc546dfaba8a42ec9354760","state":{},"events":[{"content":{"parts":[{"text":"Winter"}],"role":"user"},"id":"16094d32-e170-41d6-a171-0a3cba481ccf","invocation_id":"e-7efecc4a-9a72-409c-a1ca-e8cc90505cc9","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798781049.7333004}]}');
INSERT INTO "starts" VALUES(2,'{"session_id":"8aa3eb3501894fdfa011c0ca1d7d1d01","state":{},"events":[{"content":{"parts":[{"text":"Winter"}],"role":"user"},"id":"c7f3195e-8db3-4476-9b76-f87e9f212acf","invocation_id":"e-378fc64a-bd16-4f79-bc5b-5dfc4cb1da8c","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798781050.2269983}]}');
CREATE TABLE steps (
        run INTEGER, number INTEGER, node TEXT NOT NULL, label TEXT,
        after INTEGER NOT NULL, fingerprint TEXT NOT NULL, finished_at REAL NOT NULL,
        seconds REAL NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (run, number)
    ) WITHOUT ROWID;
INSERT INTO "steps" VALUES(1,1,'main.before',NULL,0,'7cbcd2dc4b1ca48f',1.79878104973878598206e+09,1.06295500063424697145e-03,'{"writes":{"user_input":"Winter"},"messages":[{"id":"756d372a-2941-4e9a-8bd0-82778fec24dd","invocation_id":"e-7efecc4a-9a72-409c-a1ca-e8cc90505cc9","author":"main","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798781049.738717}]}');
INSERT INTO "steps" VALUES(1,2,'muse','muse',1,'f67c2a584d5b7b4a',1.79878105015903687474e+09,0.420105840999895,'{"writes":{"image":"Frost"},"result":"Frost","messages":[{"content":{"parts":[{"text":"Frost"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"total_token_count":2},"id":"176d48c7-09c9-4806-8a98-1a400eb1e026","invocation_id":"e-7efecc4a-9a72-409c-a1ca-e8cc90505cc9","author":"muse","actions":{"state_delta":{"image":"Frost"},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"branch":"muse","timestamp":1798781050.1584346}],"tokens":2}');
INSERT INTO "steps" VALUES(1,3,'poet','poet',2,'1b31c73fb88848d6',1.7987810502241594791e+09,0.0648211910001919,'{"result":"A haiku","messages":[{"content":{"parts":[{"text":"A haiku"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"total_token_count":2},"id":"419e613d-d60c-4946-ab9f-30c92d5e212e","invocation_id":"e-7efecc4a-9a72-409c-a1ca-e8cc90505cc9","author":"poet","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"branch":"poet","timestamp":1798781050.223604}],"tokens":2}');
INSERT INTO "steps" VALUES(1,4,'main.after',NULL,3,'d744b18e89e3bfd4',1.79878105022462391848e+09,1.56073999278305564075e-04,'{}');
INSERT INTO "steps" VALUES(2,1,'main.before',NULL,0,'7cbcd2dc4b1ca48f',1.79878105022861266141e+09,1.52849000187416095286e-04,'{"writes":{"user_input":"Winter"},"messages":[{"id":"9debb720-65fe-41df-a8d2-b0c82325ef48","invocation_id":"e-378fc64a-bd16-4f79-bc5b-5dfc4cb1da8c","author":"main","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798781050.2285647}]}');
INSERT INTO "steps" VALUES(2,2,'muse','muse',1,'f67c2a584d5b7b4a',1.7987810502936785221e+09,6.49410699998043128289e-02,'{"writes":{"image":"Frost"},"result":"Frost","messages":[{"content":{"parts":[{"text":"Frost"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"total_token_count":2},"id":"293b817c-1e22-4570-8232-41d0e10f6482","invocation_id":"e-378fc64a-bd16-4f79-bc5b-5dfc4cb1da8c","author":"muse","actions":{"state_delta":{"image":"Frost"},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"branch":"muse","timestamp":1798781050.2931743}],"tokens":2}');
CREATE TABLE summaries (run INTEGER PRIMARY KEY, summary TEXT);
INSERT INTO "summaries" VALUES(1,'{"output":"A haiku","state":{"user_input":"Winter","image":"Frost"},"path":["muse","poet"],"error":null}');
INSERT INTO "summaries" VALUES(2,'{"output":null,"state":{"user_input":"Winter","image":"Frost"},"path":["muse"],"error":"poet failed: ClientError: 400 None. {''error'': {''code'': 400, ''message'': ''scripted'', ''type'': ''error''}}"}');
COMMIT;
