-- A store as canvasc 0.1.0 left it, with its folder's path replaced by FOLDER.
BEGIN TRANSACTION;
CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL,
        started_at REAL NOT NULL, about TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'mock','failed',1.79889786770964503286e+09,'{"job":{"source":"FOLDER/pair","runtime":"bsp","inputs":{},"model":null,"mock":true,"replies":null,"target":null,"server":{}},"picture":null,"subflow_steps":{},"resets":[],"needs_mock":false,"message":"Hi","script":"71857576257465c7","calls":{"first":1}}');
INSERT INTO "runs" VALUES(2,'model','failed',1.79889786852900528902e+09,'{"job":{"source":"FOLDER/pair","runtime":"bsp","inputs":{},"model":"gemini-other","mock":false,"replies":null,"target":null,"server":{}},"picture":null,"subflow_steps":{},"resets":[],"needs_mock":false,"message":"Hi","script":"71857576257465c7","calls":{}}');
CREATE TABLE starts (run INTEGER PRIMARY KEY, start TEXT NOT NULL);
INSERT INTO "starts" VALUES(1,'{"session_id":"f7d59c6786af4ce496e68b9a0225c67e","state":{},"events":[{"content":{"parts":[{"text":"Hi"}],"role":"user"},"id":"4605c12e-d0cb-46a5-9e21-6a5d0c466ab7","invocation_id":"e-f2a4a456-686f-487d-9919-6a808a9501e5","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798897867.7047386}]}');
INSERT INTO "starts" VALUES(2,'{"session_id":"088d26a627cd46a9bd71274509f5b28d","state":{},"events":[{"content":{"parts":[{"text":"Hi"}],"role":"user"},"id":"4cd39d1c-2024-452a-beb1-00dbbec98fae","invocation_id":"e-02a02c64-a998-4eb5-8069-733156d88bcb","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798897868.5280597}]}');
CREATE TABLE steps (
        run INTEGER, number INTEGER, node TEXT NOT NULL, label TEXT,
        after INTEGER NOT NULL, fingerprint TEXT NOT NULL, finished_at REAL NOT NULL,
        seconds REAL NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (run, number)
    ) WITHOUT ROWID;
INSERT INTO "steps" VALUES(1,1,'first','first',0,'6732397dd7e8510c',1.79889786773779964445e+09,2.54523470011918107047e-02,'{"result":"Mock reply 1 from first.","messages":[{"content":{"parts":[{"text":"Mock reply 1 from first."}],"role":"model"},"custom_metadata":{"canvasc call":{"first":1}},"usage_metadata":{"candidates_token_count":0,"prompt_token_count":0,"total_token_count":0},"id":"83da2dec-a439-448f-8439-601f6d783fee","invocation_id":"e-f2a4a456-686f-487d-9919-6a808a9501e5","author":"first","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798897867.7372804}]}');
INSERT INTO "steps" VALUES(2,1,'first','first',0,'b8e7b4ef6149e3b4',1.79889786863813924784e+09,1.06697969000379089266e-01,'{"result":"first 1","messages":[{"content":{"parts":[{"text":"first 1"}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"candidates_token_count":1,"prompt_token_count":1,"total_token_count":2},"id":"67e1c12c-3e6b-48a1-812c-7e7a30547857","invocation_id":"e-02a02c64-a998-4eb5-8069-733156d88bcb","author":"first","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798897868.6376283}],"tokens":2}');
CREATE TABLE summaries (run INTEGER PRIMARY KEY, summary TEXT);
INSERT INTO "summaries" VALUES(1,'{"output":null,"state":{},"path":["first"],"error":"second failed: OSError: it is down","questions":[]}');
INSERT INTO "summaries" VALUES(2,'{"output":null,"state":{},"path":["first"],"error":"second failed: OSError: it is down","questions":[]}');
COMMIT;
PRAGMA user_version = 1;
