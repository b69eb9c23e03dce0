-- A knowledge base as version 1 wrote it. Never change this file.
PRAGMA application_id = 1684884290;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE configurations (name TEXT PRIMARY KEY, reconfiguration REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "configurations" VALUES('cpu:workers=2',0.0);
INSERT INTO "configurations" VALUES('sim:cores=4',0.25);
CREATE TABLE kernels (key TEXT PRIMARY KEY, name TEXT NOT NULL, features TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "kernels" VALUES('fft','fft','{"loops": 3.0}');
INSERT INTO "kernels" VALUES('product','product','{"loops": 1.0}');
INSERT INTO "kernels" VALUES('window','window','{"loops": 9.0}');
CREATE TABLE models (
    kernel TEXT NOT NULL REFERENCES kernels ON DELETE CASCADE,
    configuration TEXT NOT NULL REFERENCES configurations ON DELETE CASCADE,
    points TEXT NOT NULL,
    UNIQUE (kernel, configuration)
);
INSERT INTO "models" VALUES('fft','sim:cores=4','[[{"n":100.0},1,[[0.3,300,0.0001]]],[{"n":200.0},1,[[0.6,600,0.0002]]],[{"n":400.0},1,[[1.2,1200,0.0004]]]]');
INSERT INTO "models" VALUES('fft','cpu:workers=2','[[{"n":100.0},1,[[0.3,300,0.0001]]],[{"n":200.0},1,[[0.6,600,0.0002]]],[{"n":400.0},1,[[1.2,1200,0.0004]]]]');
INSERT INTO "models" VALUES('product','sim:cores=4','[[{"n":100.0},1,[[0.1,100,0.0001]]],[{"n":200.0},1,[[0.2,200,0.0002]]],[{"n":400.0},1,[[0.4,400,0.0004]]]]');
INSERT INTO "models" VALUES('product','cpu:workers=2','[[{"n":100.0},1,[[0.1,100,0.0001]]],[{"n":200.0},1,[[0.2,200,0.0002]]],[{"n":400.0},1,[[0.4,400,0.0004]]]]');
INSERT INTO "models" VALUES('window','sim:cores=4','[[{"n":100.0},1,[[0.9,900,0.0001]]],[{"n":200.0},1,[[1.8,1800,0.0002]]],[{"n":400.0},1,[[3.6,3600,0.0004]]]]');
INSERT INTO "models" VALUES('window','cpu:workers=2','[[{"n":100.0},1,[[0.9,900,0.0001]]],[{"n":200.0},1,[[1.8,1800,0.0002]]],[{"n":400.0},1,[[3.6,3600,0.0004]]]]');
CREATE TABLE notes (age INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);
INSERT INTO "notes" VALUES(1,'trial','{"seconds": [1.5]}');
CREATE TABLE pairs (
    first TEXT NOT NULL REFERENCES kernels ON DELETE CASCADE,
    second TEXT NOT NULL REFERENCES kernels ON DELETE CASCADE,
    times REAL NOT NULL,
    PRIMARY KEY (first, second)
) WITHOUT ROWID;
INSERT INTO "pairs" VALUES('fft','product',7.0);
INSERT INTO "pairs" VALUES('fft','window',1.0);
CREATE TABLE parts (
    step TEXT NOT NULL REFERENCES steps ON DELETE CASCADE,
    position INTEGER NOT NULL,
    decomposition TEXT NOT NULL,
    kernel TEXT NOT NULL,
    sizes TEXT NOT NULL,
    PRIMARY KEY (step, position)
) WITHOUT ROWID;
INSERT INTO "parts" VALUES('convolve',0,'spectral','fft','{"n": 8.0}');
INSERT INTO "parts" VALUES('convolve',1,'spectral','product','{}');
INSERT INTO "parts" VALUES('convolve',2,'spectral','fft','{}');
INSERT INTO "parts" VALUES('convolve',3,'é <&> "x" \','window','{}');
CREATE TABLE steps (name TEXT PRIMARY KEY, features TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "steps" VALUES('convolve','{"precision": 32.0}');
COMMIT;
