-- Removes what install.sql made. Nothing cascades: an object that depends on walnotify stops this with its name.
BEGIN;

SET LOCAL client_min_messages = warning;
SET LOCAL search_path = pg_catalog, pg_temp;

-- Undoes shadow.sql. A search_path that has been changed since then loses only the shadow's schema.
DO $$
DECLARE
    noted CONSTANT json := obj_description(to_regnamespace('walnotify_shadow'), 'pg_namespace');
    command CONSTANT text := format('ALTER DATABASE %I SET search_path FROM CURRENT', current_database());
    path text;
BEGIN
    IF noted IS NULL THEN
        RETURN;
    END IF;
    SELECT substr(setting, length('search_path=') + 1) INTO path
    FROM pg_db_role_setting AS s JOIN pg_database AS d ON d.oid = s.setdatabase, unnest(s.setconfig) AS setting
    WHERE d.datname = current_database() AND s.setrole = 0 AND starts_with(setting, 'search_path=');
    path := CASE WHEN path = noted ->> 'after' THEN noted ->> 'before'
                 ELSE regexp_replace(path, '(^|(?<=,)\s*)walnotify_shadow\s*,|,\s*walnotify_shadow\s*$', '') END;
    IF path IS NULL THEN
        EXECUTE format('ALTER DATABASE %I RESET search_path', current_database());
    ELSE
        PERFORM set_config('search_path', ltrim(path), true);
        EXECUTE command;
        SET LOCAL search_path = pg_catalog, pg_temp;
    END IF;
    DROP FUNCTION IF EXISTS walnotify_shadow.pg_notify(text, text);
    DROP SCHEMA walnotify_shadow;
END
$$;

DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT oid FROM pg_proc
        WHERE pronamespace IN (to_regnamespace('walnotify'), to_regnamespace('walnotify_forward'))
          AND proname IN ('publish', 'publish_event') AND proargtypes[3] = 'anycompatible'::regtype
    LOOP
        EXECUTE format('DROP ROUTINE %s', routine);
    END LOOP;
END
$$;

DROP FUNCTION IF EXISTS walnotify_forward.publish_in_full(text, int, bytea, text, jsonb, int);
DROP FUNCTION IF EXISTS walnotify_forward.applies(text, text);
DROP PROCEDURE IF EXISTS walnotify_forward.notify_statement(text, text);
DROP FUNCTION IF EXISTS walnotify_forward.pg_notify(text, text, text);
DROP FUNCTION IF EXISTS walnotify_forward.notify(text, text, text, jsonb, boolean);
DROP FUNCTION IF EXISTS walnotify_forward.report(text, text, text, text, text, jsonb);
DROP SCHEMA IF EXISTS walnotify_forward;

DROP FUNCTION IF EXISTS walnotify.may_listen(text, text), walnotify.grant_listen(text, text), walnotify.revoke_listen(text, text),
    walnotify.protect_channels(text), walnotify.unprotect_channels(text), walnotify.set_rule(text, regrole, boolean);
DROP VIEW IF EXISTS walnotify.channel_permissions;
DROP TABLE IF EXISTS walnotify.channel_rules, walnotify.grantees;
DROP FUNCTION IF EXISTS walnotify.announce_rules();

-- A gateway has made these under its own login. If that is another role, they stay that role's.
DO $$
BEGIN
    IF (SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'walnotify_subscriptions') THEN
        DROP TABLE IF EXISTS walnotify_subscriptions.places, walnotify_subscriptions.names, walnotify_subscriptions.holders;
        DROP SCHEMA walnotify_subscriptions;
    END IF;
END
$$;

DROP PUBLICATION IF EXISTS walnotify;
DROP FUNCTION IF EXISTS walnotify.publish_in_full(text, int, bytea, text, jsonb, int);
DROP FUNCTION IF EXISTS walnotify.publish_data(text, int, bytea, text, jsonb, int);
DROP FUNCTION IF EXISTS walnotify.attribute_data(bigint, text, jsonb);
DROP FUNCTION IF EXISTS walnotify.require_logical_primary();
DROP FUNCTION IF EXISTS walnotify.notify_data(text, text, text, jsonb);
DROP FUNCTION IF EXISTS walnotify.notify(text, text, text, jsonb, boolean);
DROP FUNCTION IF EXISTS walnotify.notify_in_full(text, text, text, jsonb, boolean);
DROP FUNCTION IF EXISTS walnotify.pg_listening_channels(text);
DROP PROCEDURE IF EXISTS walnotify.notify_statement(text, text);

DO $$
BEGIN
    DROP SCHEMA walnotify;
EXCEPTION WHEN dependent_objects_still_exist THEN
    -- Somebody keeps objects of their own in the schema, so it stays theirs.
    COMMENT ON SCHEMA walnotify IS NULL;
END
$$;

COMMIT;
