-- Installs walnotify into the current database. It needs CREATE on the database, and may be run again.
BEGIN;

SET LOCAL client_min_messages = warning;
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    installed int;
BEGIN
    -- One installer at a time.
    PERFORM pg_advisory_xact_lock(hashtext('walnotify'), 0);

    -- From version 19, the first logical slot raises the level from replica.
    IF current_setting('server_version_num')::int < 140000
        OR current_setting('wal_level') = 'minimal'
        OR current_setting('wal_level') = 'replica' AND current_setting('server_version_num')::int < 190000
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'walnotify needs PostgreSQL 14 or later with wal_level = logical',
            HINT = 'Run ALTER SYSTEM SET wal_level = logical, and restart the server.';
    END IF;

    installed := substring(obj_description(to_regnamespace('walnotify'), 'pg_namespace'),
                           '^walnotify schema version ([0-9]{1,9})$');
    IF installed > 1 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('version %s of the walnotify schema is installed, which is newer than this script', installed);
    END IF;

    -- pgoutput needs a publication, older than the slot. An empty one lets only messages through.
    IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = 'walnotify') THEN
        CREATE PUBLICATION walnotify;
    ELSIF EXISTS (SELECT FROM pg_publication_tables WHERE pubname = 'walnotify') THEN
        RAISE duplicate_object USING
            MESSAGE = 'a publication named walnotify exists and has tables',
            HINT = 'Rename that publication; walnotify needs the name for an empty one.';
    END IF;
END
$$;

CREATE SCHEMA IF NOT EXISTS walnotify;
COMMENT ON SCHEMA walnotify IS 'walnotify schema version 1';
GRANT USAGE ON SCHEMA walnotify TO PUBLIC;

-- All that walnotify.notify does, for the calls that its short way does not cover. No NULL may reach
-- pg_logical_emit_message, which would then write nothing and say nothing.
CREATE OR REPLACE FUNCTION walnotify.notify_in_full(channel text, payload text, key text, headers jsonb, ordered boolean)
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    nul CONSTANT bytea := decode('00', 'hex');
    flags int := 0;
    body bytea;
    size bigint;
    header record;
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE read_only_sql_transaction USING MESSAGE = 'cannot execute NOTIFY during recovery';
    ELSIF channel IS NULL OR octet_length(channel) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'channel name cannot be empty';
    ELSIF octet_length(channel) > 63 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'channel name too long';
    END IF;

    -- The server never converts a message's content, so it is made UTF-8 here.
    body := convert_to(coalesce(payload, ''), 'UTF8') || nul;
    size := octet_length(body) - 1;

    IF key IS NOT NULL THEN
        flags := 1;
        body := body || convert_to(key, 'UTF8') || nul;
        size := octet_length(body) - 2;
    END IF;

    IF jsonb_typeof(headers) = 'object' THEN
        SELECT coalesce(string_agg(name || nul || coalesce(decode('01', 'hex') || value || nul, nul), ''), '') AS bytes,
               coalesce(sum(octet_length(name) + coalesce(octet_length(value), 0)), 0) AS size,
               min(h.key) FILTER (WHERE starts_with(h.key, 'walnotify.')) AS reserved
        INTO header
        FROM (SELECT e.key, convert_to(e.key, 'UTF8') AS name, convert_to(e.value, 'UTF8') AS value
              FROM jsonb_each_text(headers) AS e) AS h;
        IF header.reserved IS NOT NULL THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('header name %s is reserved', to_json(left(header.reserved, 100))),
                DETAIL = 'Names that start with "walnotify." are set by walnotify itself.';
        END IF;
        body := body || header.bytes;
        size := size + header.size;
    ELSIF jsonb_typeof(headers) <> 'null' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('headers must be a JSON object, not a JSON %s', jsonb_typeof(headers));
    END IF;

    IF size > 1000000 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'payload string too long',
            DETAIL = format('Payload, key and headers come to %s bytes of UTF-8; the limit is 1000000.', size);
    END IF;

    -- Format 1: version, flags, pid, channel, then the body.
    body := int2send((256 + flags)::int2) || int4send(pg_backend_pid()) || convert_to(channel, 'UTF8') || nul || body;

    IF ordered IS NOT FALSE THEN
        PERFORM pg_logical_emit_message(true, 'walnotify', body);
    ELSIF current_setting('server_version_num')::int >= 170000 THEN
        PERFORM pg_logical_emit_message(false, 'walnotify', body, true);
    ELSE
        PERFORM pg_logical_emit_message(false, 'walnotify', body);
    END IF;
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.notify_in_full(text, text, text, jsonb, boolean) TO PUBLIC;

-- The common call takes two expressions. SET search_path or PERFORM would each cost more than both, so every name is
-- qualified and the result is assigned. No encoding's text grows more than fourfold in UTF-8.
CREATE OR REPLACE FUNCTION walnotify.notify(
    channel text,
    payload text DEFAULT '',
    key text DEFAULT NULL,
    headers jsonb DEFAULT NULL,
    ordered boolean DEFAULT true
) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    written pg_catalog.pg_lsn;
BEGIN
    IF ordered AND key IS NULL AND headers IS NULL
        AND pg_catalog.octet_length(channel) OPERATOR(pg_catalog.>) 0
        AND pg_catalog.octet_length(channel) OPERATOR(pg_catalog.<) 64
        AND pg_catalog.octet_length(payload) OPERATOR(pg_catalog.<=) 250000
        AND NOT pg_catalog.pg_is_in_recovery()
    THEN
        written := pg_catalog.pg_logical_emit_message(true, 'walnotify',
            pg_catalog.decode('0100', 'hex')
            OPERATOR(pg_catalog.||) pg_catalog.int4send(pg_catalog.pg_backend_pid())
            OPERATOR(pg_catalog.||) pg_catalog.convert_to(channel, 'UTF8')
            OPERATOR(pg_catalog.||) pg_catalog.decode('00', 'hex')
            OPERATOR(pg_catalog.||) pg_catalog.convert_to(payload, 'UTF8')
            OPERATOR(pg_catalog.||) pg_catalog.decode('00', 'hex'));
    ELSE
        PERFORM walnotify.notify_in_full(channel, payload, key, headers, ordered);
    END IF;
END
$$;

COMMENT ON FUNCTION walnotify.notify(text, text, text, jsonb, boolean) IS 'Sends a notification through the WAL';
GRANT EXECUTE ON FUNCTION walnotify.notify(text, text, text, jsonb, boolean) TO PUBLIC;

-- The gateway puts this in place of the built-in function, and passes the session's channels as hex with commas
-- between. It has the same name so that the result's column does.
CREATE OR REPLACE FUNCTION walnotify.pg_listening_channels(channels text) RETURNS SETOF text
LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
    WITH served AS (SELECT convert_from(decode(hex, 'hex'), 'UTF8') AS name FROM string_to_table(channels, ',') AS hex)
    SELECT name FROM served
    UNION ALL
    SELECT name FROM pg_catalog.pg_listening_channels() AS name WHERE name NOT IN (TABLE served)
$$;

GRANT EXECUTE ON FUNCTION walnotify.pg_listening_channels(text) TO PUBLIC;

-- The gateway calls this in place of the NOTIFY statement, with the channel as hex. Like NOTIFY, CALL returns no rows.
CREATE OR REPLACE PROCEDURE walnotify.notify_statement(channel text, payload text DEFAULT '')
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM walnotify.notify(pg_catalog.convert_from(pg_catalog.decode(channel, 'hex'), 'UTF8'), payload);
END
$$;

GRANT EXECUTE ON PROCEDURE walnotify.notify_statement(text, text) TO PUBLIC;

COMMIT;
