-- Each node's fingerprint at its last successful build. A place is a project and a target.
CREATE TABLE dbt_built (
    place TEXT NOT NULL,
    unique_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (place, unique_id)
) WITHOUT ROWID;
