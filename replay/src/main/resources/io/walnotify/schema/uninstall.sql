-- Removes what install.sql made. Nothing cascades: an object that depends on walnotify stops this with its name.
BEGIN;

SET LOCAL client_min_messages = warning;
SET LOCAL search_path = pg_catalog, pg_temp;

DROP PUBLICATION IF EXISTS walnotify;
DROP FUNCTION IF EXISTS walnotify.notify(text, text, text, jsonb, boolean);

DROP FUNCTION IF EXISTS walnotify.pg_listening_channels(text);

DO $$
BEGIN
    DROP SCHEMA walnotify;
EXCEPTION WHEN dependent_objects_still_exist THEN
    -- Somebody keeps objects of their own in the schema, so it stays theirs.
    COMMENT ON SCHEMA walnotify IS NULL;
END
$$;

COMMIT;
