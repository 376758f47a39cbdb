-- Sends unqualified calls of pg_notify through the WAL, in sessions that start from now on. Native listeners stop
-- hearing those calls. It needs walnotify installed and the database's owner, and may be run again.
BEGIN;

DO $$
DECLARE
    -- Read before this block sets a path of its own.
    inherited pg_catalog.text := (
        SELECT reset_val FROM pg_catalog.pg_settings
        WHERE name OPERATOR(pg_catalog.=) 'search_path'
          AND source OPERATOR(pg_catalog.<>) ALL ('{user,database user,client,session}'));
    own_setting pg_catalog.text;
    schemas pg_catalog.text[];
    names pg_catalog.text[];
    place pg_catalog.int4;
    path pg_catalog.text;
    command pg_catalog.text;
    found_here record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    PERFORM pg_advisory_xact_lock(hashtext('walnotify'), 0);

    IF current_setting('wal_level') = 'minimal'
        OR current_setting('wal_level') = 'replica' AND current_setting('server_version_num')::int < 190000
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the shadow needs wal_level = logical, since every call of pg_notify would fail otherwise',
            HINT = 'Run ALTER SYSTEM SET wal_level = logical, and restart the server.';
    END IF;

    -- A notify-data record is UTF-8. Stock pg_notify converts nothing, so it takes text that the shadow would fail on.
    IF getdatabaseencoding() <> 'UTF8' THEN
        BEGIN
            IF pg_encoding_max_length(pg_char_to_encoding(getdatabaseencoding())) > 1 THEN
                RAISE untranslatable_character;
            END IF;
            PERFORM convert(set_byte('a', 0, code), getdatabaseencoding(), 'UTF8') FROM generate_series(128, 255) AS code;
        EXCEPTION WHEN untranslatable_character OR character_not_in_repertoire THEN
            RAISE feature_not_supported USING
                MESSAGE = format('text in encoding %s may have no UTF-8 form, and the shadow would fail each write that notifies such text',
                                 getdatabaseencoding()),
                HINT = 'Leave pg_notify as it is and run a relay, or have writers call walnotify.notify() with text that converts.';
        END;
    END IF;

    SELECT substr(setting, length('search_path=') + 1) INTO own_setting
    FROM pg_db_role_setting AS s JOIN pg_database AS d ON d.oid = s.setdatabase, unnest(s.setconfig) AS setting
    WHERE d.datname = current_database() AND s.setrole = 0 AND starts_with(setting, 'search_path=');
    path := coalesce(own_setting, inherited);
    IF path IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this session has a search_path of its own, which hides the one that other sessions get',
            HINT = format('Run ALTER DATABASE %I SET search_path with the path that your applications use, and try again.',
                          current_database());
    END IF;

    SELECT coalesce(array_agg(entry[1]), '{}'),
           coalesce(array_agg(CASE WHEN starts_with(entry[1], '"') THEN replace(substr(entry[1], 2, length(entry[1]) - 2), '""', '"')
                                   ELSE lower(entry[1]) END), '{}')
    INTO schemas, names
    FROM regexp_matches(path, '("(?:[^"]|"")*"|[^,[:space:]]+)', 'g') AS entry;

    IF to_regnamespace('walnotify_shadow') IS NULL THEN
        CREATE SCHEMA walnotify_shadow;
    END IF;
    GRANT USAGE ON SCHEMA walnotify_shadow TO PUBLIC;
    CREATE OR REPLACE FUNCTION walnotify_shadow.pg_notify(text, text) RETURNS void
    LANGUAGE sql
    AS 'SELECT walnotify.notify($1, $2)';
    GRANT EXECUTE ON FUNCTION walnotify_shadow.pg_notify(text, text) TO PUBLIC;

    place := array_position(names, 'pg_catalog');
    IF array_position(names, 'walnotify_shadow') < place THEN
        -- In place already. If by somebody else's hand, uninstall has no earlier path to go back to.
        IF obj_description('walnotify_shadow'::regnamespace, 'pg_namespace')::json ->> 'after' = path THEN
            RETURN;
        END IF;
        own_setting := array_to_string(array_remove(schemas, 'walnotify_shadow'), ', ');
    ELSIF place IS NOT NULL THEN
        path := array_to_string(schemas[:place - 1] || 'walnotify_shadow'::text || schemas[place:], ', ');
    ELSE
        -- The first schema is where CREATE TABLE goes, so the shadow comes last, and pg_catalog must come after it.
        -- That lets the other schemas hide built-in objects, which they could not before.
        FOR found_here IN
            WITH object (catalog, id, schema, identity) AS (
                SELECT tableoid, oid, pronamespace, proname || '(' || proargtypes::text FROM pg_proc
                UNION ALL SELECT tableoid, oid, oprnamespace, concat_ws(' ', oprleft, oprname, oprright) FROM pg_operator
                UNION ALL SELECT tableoid, oid, typnamespace, typname FROM pg_type WHERE typelem = 0 OR typname !~ '^_'
                UNION ALL SELECT tableoid, oid, relnamespace, relname FROM pg_class
                UNION ALL SELECT tableoid, oid, collnamespace, collname FROM pg_collation
                UNION ALL SELECT tableoid, oid, cfgnamespace, cfgname FROM pg_ts_config)
            SELECT pg_describe_object(own.catalog, own.id, 0) AS object,
                   EXISTS (SELECT FROM pg_depend WHERE classid = own.catalog AND objid = own.id AND deptype = 'e') AS of_extension
            FROM object AS own
            JOIN object AS built_in USING (catalog, identity)
            JOIN pg_namespace AS n ON n.oid = own.schema
            WHERE built_in.schema = 'pg_catalog'::regnamespace
              AND (n.nspname = ANY (names) OR '$user' = ANY (names) AND n.nspname IN (SELECT rolname FROM pg_roles))
        LOOP
            -- An extension's copy, such as pgcrypto's gen_random_uuid(), does what the built-in one does.
            IF NOT found_here.of_extension THEN
                RAISE duplicate_object USING
                    MESSAGE = format('%s would hide the built-in one of that name', found_here.object),
                    HINT = 'Rename it or move it to a schema outside the search_path, and try again.';
            END IF;
            RAISE WARNING '% now hides the built-in one of that name', found_here.object;
        END LOOP;
        FOR found_here IN
            SELECT nspname FROM pg_namespace WHERE nspname = ANY (names) AND has_schema_privilege('public', oid, 'CREATE')
        LOOP
            RAISE WARNING 'any role can now hide built-in objects from others; run REVOKE CREATE ON SCHEMA % FROM PUBLIC',
                quote_ident(found_here.nspname);
        END LOOP;
        place := cardinality(names) + CASE WHEN names[cardinality(names)] = 'pg_temp' THEN 0 ELSE 1 END;
        path := array_to_string(schemas[:place - 1] || '{walnotify_shadow,pg_catalog}'::text[] || schemas[place:], ', ');
    END IF;

    IF NOT EXISTS (SELECT FROM pg_namespace
                   WHERE nspname <> 'walnotify_shadow'
                     AND nspname = ANY (array_replace(names[:place - 1], '$user', current_user::text))) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the shadow would be the first schema in the search_path, and new tables would go there',
            HINT = 'Start the search_path of the database with a schema that exists, ahead of pg_catalog, and try again.';
    END IF;

    EXECUTE format('COMMENT ON SCHEMA walnotify_shadow IS %L', json_build_object('version', 1, 'before', own_setting, 'after', path));
    -- FROM CURRENT takes the path exactly as it is spelled.
    command := format('ALTER DATABASE %I SET search_path FROM CURRENT', current_database());
    PERFORM set_config('search_path', path, true);
    EXECUTE command;
END
$$;

COMMIT;
