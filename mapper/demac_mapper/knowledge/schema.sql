-- Version 1 of the knowledge base. Features, sizes, points and values are JSON.
CREATE TABLE steps (name TEXT PRIMARY KEY, features TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE kernels (key TEXT PRIMARY KEY, name TEXT NOT NULL, features TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE configurations (name TEXT PRIMARY KEY, reconfiguration REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE parts (
    step TEXT NOT NULL REFERENCES steps ON DELETE CASCADE,
    position INTEGER NOT NULL,
    decomposition TEXT NOT NULL,
    kernel TEXT NOT NULL,
    sizes TEXT NOT NULL,
    PRIMARY KEY (step, position)
) WITHOUT ROWID;
CREATE TABLE models (
    kernel TEXT NOT NULL REFERENCES kernels ON DELETE CASCADE,
    configuration TEXT NOT NULL REFERENCES configurations ON DELETE CASCADE,
    points TEXT NOT NULL,
    UNIQUE (kernel, configuration)
);
CREATE TABLE pairs (
    first TEXT NOT NULL REFERENCES kernels ON DELETE CASCADE,
    second TEXT NOT NULL REFERENCES kernels ON DELETE CASCADE,
    times REAL NOT NULL,
    PRIMARY KEY (first, second)
) WITHOUT ROWID;
CREATE TABLE notes (age INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value TEXT NOT NULL)
