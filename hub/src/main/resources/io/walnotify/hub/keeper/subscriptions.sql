-- The places of named subscriptions. A gateway runs this under its own login when it is first asked for one. It owns the schema, so
-- that no other role can move a place, or attach code that the gateway would run. Names and channels are percent-encoded UTF-8.
CREATE SCHEMA walnotify_subscriptions;
COMMENT ON SCHEMA walnotify_subscriptions IS 'walnotify subscriptions version 1';

-- A gateway's connection, which holds the advisory lock on its id. place is that of every channel of its names that has none.
CREATE TABLE walnotify_subscriptions.holders (
    id bigint PRIMARY KEY,
    place text,
    announcements bigint NOT NULL
);

-- holder is 0 while nobody listens. contested is the holder that has to give the name up, or 0. taken grows with each session that
-- takes the name.
CREATE TABLE walnotify_subscriptions.names (
    role oid,
    name text COLLATE "C",
    holder bigint NOT NULL,
    contested bigint NOT NULL,
    taken bigint NOT NULL,
    changed timestamptz NOT NULL,
    PRIMARY KEY (role, name)
) WITH (fillfactor = 50);
CREATE INDEX ON walnotify_subscriptions.names (contested) WHERE contested <> 0;

-- place is an id, as walnotify.since takes it.
CREATE TABLE walnotify_subscriptions.places (
    role oid,
    name text COLLATE "C",
    channel text COLLATE "C",
    place text,
    changed timestamptz NOT NULL,
    PRIMARY KEY (role, name, channel),
    FOREIGN KEY (role, name) REFERENCES walnotify_subscriptions.names ON DELETE CASCADE
) WITH (fillfactor = 50);

-- The login's default privileges are not meant for these.
DO $$
DECLARE
    other text;
BEGIN
    FOR other IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_default_acl, aclexplode(defaclacl) WHERE pg_get_userbyid(defaclrole) = current_user AND grantee <> defaclrole
    LOOP
        EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA walnotify_subscriptions FROM %1$s; REVOKE ALL ON SCHEMA walnotify_subscriptions FROM %1$s', other);
    END LOOP;
END
$$;

-- So that the database's owner can still dump it.
GRANT USAGE ON SCHEMA walnotify_subscriptions TO pg_database_owner;
GRANT SELECT ON ALL TABLES IN SCHEMA walnotify_subscriptions TO pg_database_owner;
