-- Sets the current database up for the server module, after install.sql. It needs a superuser, and may be run again.
BEGIN;

SET LOCAL client_min_messages = warning;
SET LOCAL search_path = pg_catalog, pg_temp;

CREATE SCHEMA IF NOT EXISTS walnotify_module;
COMMENT ON SCHEMA walnotify_module IS 'walnotify module version 2';

-- The module has the planner call this in place of the built-in function. It takes only one that a superuser owns.
CREATE OR REPLACE FUNCTION walnotify_module.pg_notify(text, text) RETURNS void
LANGUAGE c
AS 'walnotify', 'walnotify_pg_notify';

ALTER FUNCTION walnotify_module.pg_notify(text, text) OWNER TO CURRENT_USER;
GRANT EXECUTE ON FUNCTION walnotify_module.pg_notify(text, text) TO PUBLIC;

-- A change to a schema also makes every session plan its prepared statements again.
GRANT USAGE ON SCHEMA walnotify_module TO PUBLIC;

CREATE OR REPLACE FUNCTION walnotify.notify(
    channel text,
    payload text DEFAULT '',
    key text DEFAULT NULL,
    headers jsonb DEFAULT NULL,
    ordered boolean DEFAULT true
) RETURNS void
LANGUAGE c
AS 'walnotify', 'walnotify_notify';

-- The other forms of publish call these.
DO $$
DECLARE
    value text;
BEGIN
    FOREACH value IN ARRAY ARRAY['text', 'json', 'jsonb', 'bytea'] LOOP
        EXECUTE format($form$
            CREATE OR REPLACE FUNCTION walnotify.publish(
                channel text, value %s, key text DEFAULT NULL,
                headers anycompatible DEFAULT NULL::jsonb, partition int DEFAULT NULL) RETURNS void
            LANGUAGE c
            AS 'walnotify', 'walnotify_publish'$form$, value);
    END LOOP;
END
$$;

COMMIT;
