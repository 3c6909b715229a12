PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL,
        started_at REAL NOT NULL, about TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'whole','finished',1.79878072237785649302e+09,'{}');
INSERT INTO "runs" VALUES(2,'cut','failed',1.79878072292676329611e+09,'{}');
CREATE TABLE starts (run INTEGER PRIMARY KEY, start TEXT NOT NULL);
INSERT INTO "starts" VALUES(1,'{"session_id":"58798f2d637c4e55abaa977ec16e1fe8","state":{},"events":[{"content":{"parts":[{"text":"Winter"}],"role":"user"},"id":"54302b93-baf5-43cb-b6cb-1971920fba39","invocation_id":"e-689a1b4e-6c96-461d-a26b-8eb9da758a8d","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798780722.3745573}]}');
INSERT INTO "starts" VALUES(2,'{"session_id":"ac66dd27067c45cdab3ea2c96a262e66","state":{},"events":[{"content":{"parts":[{"text":"Winter"}],"role":"user"},"id":"54a867cf-a46c-402e-b03c-67365ae3a31c","invocation_id":"e-4d4b3611-3e1e-4362-b67b-dc3a71ea0a58","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798780722.9263175}]}');
CREATE TABLE steps (
        run INTEGER, number INTEGER, node TEXT NOT NULL, label TEXT,
        after INTEGER NOT NULL, fingerprint TEXT NOT NULL, finished_at REAL NOT NULL,
        seconds REAL NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (run, number)
    ) WITHOUT ROWID;
INSERT INTO "steps" VALUES(1,1,'main.before',NULL,0,'7cbcd2dc4b1ca48f',1.79878072238119792935e+09,1.23487299970292951911e-03,'{"writes":{"user_input":"Winter"},"removed":[],"messages":[{"id":"a6cb4c80-3bf7-4326-b187-0143baa9706f","invocation_id":"e-689a1b4e-6c96-461d-a26b-8eb9da758a8d","author":"main","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798780722.3811157}]}');
INSERT INTO "steps" VALUES(1,2,'muse','muse',1,'f67c2a584d5b7b4a',1.79878072285588836666e+09,4.74508371999945666175e-01,'{"writes":{"image":"Frost"},"removed":[],"result":"Frost","messages":[{"content":{"parts":[{"text":"Frost"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"total_token_count":2},"id":"3bc3281f-8193-4d61-a0e1-989bb18b9349","invocation_id":"e-689a1b4e-6c96-461d-a26b-8eb9da758a8d","author":"muse","actions":{"state_delta":{"image":"Frost"},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"branch":"muse","timestamp":1798780722.855108}],"tokens":2}');
INSERT INTO "steps" VALUES(1,3,'poet','poet',2,'1b31c73fb88848d6',1.79878072292322564122e+09,6.68955940000159898772e-02,'{"removed":[],"result":"A haiku","messages":[{"content":{"parts":[{"text":"A haiku"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"total_token_count":2},"id":"9f8d0e71-b1e1-4ef6-872a-ce287f93d749","invocation_id":"e-689a1b4e-6c96-461d-a26b-8eb9da758a8d","author":"poet","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"branch":"poet","timestamp":1798780722.9226594}],"tokens":2}');
INSERT INTO "steps" VALUES(1,4,'main.after',NULL,3,'d744b18e89e3bfd4',1.79878072292363905913e+09,1.51546999404672533273e-04,'{}');
INSERT INTO "steps" VALUES(2,1,'main.before',NULL,0,'7cbcd2dc4b1ca48f',1.79878072292813801762e+09,2.03374999728112015873e-04,'{"writes":{"user_input":"Winter"},"removed":[],"messages":[{"id":"289465c1-4d9c-4de3-b4ca-f78fdecba6f6","invocation_id":"e-4d4b3611-3e1e-4362-b67b-dc3a71ea0a58","author":"main","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798780722.9280787}]}');
INSERT INTO "steps" VALUES(2,2,'muse','muse',1,'f67c2a584d5b7b4a',1.79878072299755620961e+09,6.92645039998751599341e-02,'{"writes":{"image":"Frost"},"removed":[],"result":"Frost","messages":[{"content":{"parts":[{"text":"Frost"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"total_token_count":2},"id":"b144058c-ed26-4a2b-9c9c-da576dcb0225","invocation_id":"e-4d4b3611-3e1e-4362-b67b-dc3a71ea0a58","author":"muse","actions":{"state_delta":{"image":"Frost"},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"branch":"muse","timestamp":1798780722.996771}],"tokens":2}');
CREATE TABLE summaries (run INTEGER PRIMARY KEY, summary TEXT);
INSERT INTO "summaries" VALUES(1,'{"output":"A haiku","state":{"user_input":"Winter","image":"Frost"},"path":["muse","poet"],"error":null}');
INSERT INTO "summaries" VALUES(2,'{"output":null,"state":{"user_input":"Winter","image":"Frost"},"path":["muse"],"error":"poet failed: ClientError: 400 None. {''error'': {''code'': 400, ''message'': ''scripted'', ''type'': ''error''}}"}');
COMMIT;
