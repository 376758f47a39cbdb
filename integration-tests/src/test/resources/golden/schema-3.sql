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

    IF current_setting('server_version_num')::int < 140000 THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'walnotify needs PostgreSQL 14 or later';
    END IF;

    installed := substring(obj_description(to_regnamespace('walnotify'), 'pg_namespace'),
                           '^walnotify schema version ([0-9]{1,9})$');
    IF installed > 3 THEN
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
COMMENT ON SCHEMA walnotify IS 'walnotify schema version 3';
GRANT USAGE ON SCHEMA walnotify TO PUBLIC;

-- Checks a key and headers, and makes the end of a notify-data record. size is that of the payload in the same record.
-- The server never converts a message's content, so all text is made UTF-8 before it is written.
CREATE OR REPLACE FUNCTION walnotify.attribute_data(size bigint, key text, headers jsonb)
RETURNS bytea
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    nul CONSTANT bytea := decode('00', 'hex');
    data bytea := '';
    header record;
BEGIN
    IF key IS NOT NULL THEN
        data := convert_to(key, 'UTF8') || nul;
        size := size + octet_length(data) - 1;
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
        data := data || header.bytes;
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
    RETURN data;
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.attribute_data(bigint, text, jsonb) TO PUBLIC;

-- Checks a notification, and makes its record in format 1. The result is never NULL, for which pg_logical_emit_message
-- would write nothing and say nothing.
CREATE OR REPLACE FUNCTION walnotify.notify_data(channel text, payload text, key text, headers jsonb)
RETURNS bytea
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    nul CONSTANT bytea := decode('00', 'hex');
    body bytea;
BEGIN
    IF channel IS NULL OR octet_length(channel) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'channel name cannot be empty';
    ELSIF octet_length(channel) > 63 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'channel name too long';
    END IF;

    body := convert_to(coalesce(payload, ''), 'UTF8');
    RETURN int2send((256 + (key IS NOT NULL)::int)::int2) || int4send(pg_backend_pid()) || convert_to(channel, 'UTF8') || nul
        || body || nul || walnotify.attribute_data(octet_length(body), key, headers);
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.notify_data(text, text, text, jsonb) TO PUBLIC;

-- The same for an event, in format 2. type is 1 for text, 2 for JSON and 3 for bytes.
CREATE OR REPLACE FUNCTION walnotify.publish_data(channel text, type int, value bytea, key text, headers jsonb, partition int)
RETURNS bytea
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    whole CONSTANT bytea := convert_to(channel, 'UTF8');
    size CONSTANT int := coalesce(octet_length(value), 0);
    listened int := octet_length(whole);
BEGIN
    IF channel IS NULL OR octet_length(channel) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'channel name cannot be empty';
    ELSIF octet_length(whole) > 200 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'channel name too long',
            DETAIL = format('It has %s bytes of UTF-8; the limit is 200.', octet_length(whole));
    ELSIF partition < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('partition must be 0 or more, not %s', partition);
    END IF;

    -- Listeners know the channel as an identifier, which is cut in the database's encoding. SQL_ASCII would split a character.
    IF octet_length(channel) > 63 AND getdatabaseencoding() = 'SQL_ASCII' THEN
        listened := (SELECT max(i) FROM generate_series(60, 63) AS i WHERE get_byte(whole, i) NOT BETWEEN 128 AND 191);
    ELSIF octet_length(channel) > 63 THEN
        listened := octet_length(convert_to(channel::name::text, 'UTF8'));
    END IF;

    RETURN int2send((512 + (key IS NOT NULL)::int)::int2) || int4send(pg_backend_pid()) || whole
        || set_byte(set_byte(decode('000000', 'hex'), 1, listened), 2, CASE WHEN value IS NULL THEN 0 ELSE type END)
        || int4send(coalesce(partition, -1)) || int4send(size) || coalesce(value, '')
        || walnotify.attribute_data(size, key, headers);
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.publish_data(text, int, bytea, text, jsonb, int) TO PUBLIC;

-- Fails where a message cannot be written, or could never be read.
CREATE OR REPLACE FUNCTION walnotify.require_logical_primary()
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    level CONSTANT text := current_setting('wal_level');
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE read_only_sql_transaction USING MESSAGE = 'cannot execute NOTIFY during recovery';
    END IF;

    -- The server accepts a message at any wal_level. From version 19, the first logical slot raises the level from replica.
    IF level = 'minimal' OR level = 'replica' AND current_setting('server_version_num')::int < 190000 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a notification in the WAL cannot be read at wal_level = %s', level),
            HINT = 'Run ALTER SYSTEM SET wal_level = logical and restart the server, or use NOTIFY.';
    END IF;
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.require_logical_primary() TO PUBLIC;

-- All that walnotify.notify does, for the calls that its short way does not cover.
CREATE OR REPLACE FUNCTION walnotify.notify_in_full(channel text, payload text, key text, headers jsonb, ordered boolean)
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    data bytea;
BEGIN
    PERFORM walnotify.require_logical_primary();
    data := walnotify.notify_data(channel, payload, key, headers);
    IF ordered IS NOT FALSE THEN
        PERFORM pg_logical_emit_message(true, 'walnotify', data);
    ELSIF current_setting('server_version_num')::int >= 170000 THEN
        PERFORM pg_logical_emit_message(false, 'walnotify', data, true);
    ELSE
        PERFORM pg_logical_emit_message(false, 'walnotify', data);
    END IF;
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.notify_in_full(text, text, text, jsonb, boolean) TO PUBLIC;

-- What every form of walnotify.publish comes to. The forms are made at the end of this script.
--
-- The common event has a short way, written like that of walnotify.notify below. Its headers are strings that need no escapes,
-- so their JSON text turns into the record's form by replacing the separators. None starts like a separator.
CREATE OR REPLACE FUNCTION walnotify.publish_in_full(channel text, type int, value bytea, key text, headers jsonb, partition int)
RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    pairs CONSTANT pg_catalog.text COLLATE pg_catalog."C" := headers;
    data pg_catalog.bytea;
    written pg_catalog.pg_lsn;
BEGIN
    IF partition IS NULL
        AND pg_catalog.octet_length(channel) OPERATOR(pg_catalog.>) 0
        AND pg_catalog.octet_length(channel) OPERATOR(pg_catalog.<) 64
        AND pg_catalog.octet_length(value) OPERATOR(pg_catalog.<=) 900000
        AND (key IS NULL OR pg_catalog.octet_length(key) OPERATOR(pg_catalog.<=) 10000)
        AND (pairs IS NULL OR pg_catalog.octet_length(pairs) OPERATOR(pg_catalog.<=) 10000
            AND pairs OPERATOR(pg_catalog.~) E'^\\{(?:"[^"\\\\:,][^"\\\\]*": "[^"\\\\:,][^"\\\\]*"(?:, |\\}$))+$'
            AND pg_catalog.strpos(pairs, '"walnotify.') OPERATOR(pg_catalog.=) 0)
        AND pg_catalog.getdatabaseencoding() OPERATOR(pg_catalog.=) 'UTF8'
        AND NOT pg_catalog.pg_is_in_recovery()
        AND pg_catalog.current_setting('wal_level') OPERATOR(pg_catalog.=) 'logical'
    THEN
        data := CASE WHEN key IS NULL THEN E'\\x0200'::pg_catalog.bytea ELSE E'\\x0201' END
            OPERATOR(pg_catalog.||) pg_catalog.int4send(pg_catalog.pg_backend_pid())
            OPERATOR(pg_catalog.||) pg_catalog.convert_to(channel, 'UTF8')
            OPERATOR(pg_catalog.||) pg_catalog.set_byte(pg_catalog.set_byte(E'\\x000000ffffffff', 1, pg_catalog.octet_length(channel)), 2, type)
            OPERATOR(pg_catalog.||) pg_catalog.int4send(pg_catalog.octet_length(value))
            OPERATOR(pg_catalog.||) value
            OPERATOR(pg_catalog.||) coalesce(pg_catalog.convert_to(key, 'UTF8') OPERATOR(pg_catalog.||) E'\\x00', '');
        IF pairs IS NOT NULL THEN
            data := data OPERATOR(pg_catalog.||) pg_catalog.decode(pg_catalog.replace(pg_catalog.replace(
                pg_catalog.right(pg_catalog.left(pairs, -2), -2), '": "', E'\\000\\001'), '", "', E'\\000'), 'escape')
                OPERATOR(pg_catalog.||) E'\\x00';
        END IF;
    ELSE
        PERFORM walnotify.require_logical_primary();
        data := walnotify.publish_data(channel, type, value, key, headers, partition);
    END IF;
    written := pg_catalog.pg_logical_emit_message(true, 'walnotify', data);
END
$$;

GRANT EXECUTE ON FUNCTION walnotify.publish_in_full(text, int, bytea, text, jsonb, int) TO PUBLIC;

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
        AND (pg_catalog.current_setting('wal_level') OPERATOR(pg_catalog.=) 'logical'
            OR pg_catalog.current_setting('effective_wal_level', true) OPERATOR(pg_catalog.=) 'logical')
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

-- On a standby, a gateway with --forward-notify calls the routines of this schema in place of those that notify. Each
-- hands its notification to the gateway as a message of level INFO, which no client_min_messages holds back.
CREATE SCHEMA IF NOT EXISTS walnotify_forward;
GRANT USAGE ON SCHEMA walnotify_forward TO PUBLIC;

-- Whether a call is forwarded. Where that is not needed, allowed or safe, the real function runs. It is not safe under another
-- function, whose exception block could roll back without the gateway seeing that. stack is the caller's PG_CONTEXT.
CREATE OR REPLACE FUNCTION walnotify_forward.applies(stack text, real_function text) RETURNS boolean
LANGUAGE sql
SET search_path = pg_catalog, pg_temp
AS $$
    SELECT pg_is_in_recovery() AND stack !~ E'\n[^\n$]*PL/' AND has_function_privilege(real_function, 'EXECUTE')
$$;

-- kind is s for stock, w for the WAL and u for unordered.
CREATE OR REPLACE FUNCTION walnotify_forward.report(stack text, kind text, channel text, payload text, key text, headers jsonb)
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    forwards CONSTANT boolean := walnotify_forward.applies(
        stack, CASE kind WHEN 's' THEN 'pg_notify(text, text)' ELSE 'walnotify.notify(text, text, text, jsonb, boolean)' END);
BEGIN
    IF NOT forwards AND kind = 's' THEN
        PERFORM pg_notify(channel, payload);
    ELSIF NOT forwards THEN
        PERFORM walnotify.notify(channel, payload, key, headers, kind = 'w');
    ELSIF kind = 's' AND octet_length(payload) >= 8000 AND octet_length(channel) BETWEEN 1 AND 63 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'payload string too long';
    ELSE
        RAISE INFO USING ERRCODE = 'WN001', MESSAGE = kind || encode(walnotify.notify_data(channel, payload, key, headers), 'hex');
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION walnotify_forward.notify(
    channel text,
    payload text DEFAULT '',
    key text DEFAULT NULL,
    headers jsonb DEFAULT NULL,
    ordered boolean DEFAULT true
) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    stack pg_catalog.text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    PERFORM walnotify_forward.report(stack, CASE WHEN ordered IS FALSE THEN 'u' ELSE 'w' END, channel, payload, key, headers);
END
$$;

-- written is the name that the client gave. In the client's search_path, that may be the shadow, or a function of its own.
CREATE OR REPLACE FUNCTION walnotify_forward.pg_notify(written text, channel text, payload text) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    stack pg_catalog.text;
    home CONSTANT pg_catalog.text := (pg_catalog.pg_identify_object(
        'pg_catalog.pg_proc'::pg_catalog.regclass, pg_catalog.to_regprocedure(pg_catalog.concat(written, '(text, text)')), 0)).schema;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    IF home OPERATOR(pg_catalog.=) 'pg_catalog' THEN
        PERFORM walnotify_forward.report(stack, 's', channel, payload, NULL, NULL);
    ELSIF home OPERATOR(pg_catalog.=) 'walnotify_shadow' THEN
        PERFORM walnotify_forward.report(stack, 'w', channel, payload, NULL, NULL);
    ELSE
        PERFORM pg_notify(channel, payload);
    END IF;
END
$$;

CREATE OR REPLACE PROCEDURE walnotify_forward.notify_statement(channel text, payload text DEFAULT '')
LANGUAGE plpgsql
AS $$
DECLARE
    stack pg_catalog.text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    PERFORM walnotify_forward.report(stack, 's', pg_catalog.convert_from(pg_catalog.decode(channel, 'hex'), 'UTF8'), payload, NULL, NULL);
END
$$;

CREATE OR REPLACE FUNCTION walnotify_forward.publish_in_full(channel text, type int, value bytea, key text, headers jsonb, partition int)
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    stack text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    IF walnotify_forward.applies(stack, 'walnotify.notify(text, text, text, jsonb, boolean)') THEN
        RAISE INFO USING ERRCODE = 'WN001',
            MESSAGE = 'w' || encode(walnotify.publish_data(channel, type, value, key, headers, partition), 'hex');
    ELSE
        PERFORM walnotify.publish_in_full(channel, type, value, key, headers, partition);
    END IF;
END
$$;

-- The function publish and the procedure publish_event, in both schemas. The server would not tell the two apart under one name.
--
-- Drivers send a value, a key and headers with the types that the program gave them, or with none. The headers are anycompatible,
-- which takes all of that. A second such argument would have to have the same type, so the key is text in one form and anyelement in
-- another. The functions are inlined, so they cost nothing once a statement is planned.
DO $$
DECLARE
    form record;
    routine regprocedure;
BEGIN
    FOR form IN
        SELECT home, kind, name, value, key, result,
               CASE WHEN kind = 'FUNCTION' AND key <> 'anyelement'
                    THEN format('SELECT %s.publish_in_full($1, %s, %s, $3, $4::pg_catalog.text::pg_catalog.jsonb, $5)', home, type, bytes)
                    ELSE format('SELECT %s.publish($1, $2, $3::pg_catalog.text, $4, $5)', home) END AS body
        FROM unnest(ARRAY['walnotify', 'walnotify_forward']) AS home,
             (VALUES ('FUNCTION', 'publish', 'RETURNS void'), ('PROCEDURE', 'publish_event', '')) AS k (kind, name, result),
             unnest(ARRAY['text DEFAULT NULL', 'anyelement']) AS key,
             (VALUES ('text', 1, 'pg_catalog.convert_to($2, ''UTF8'')'),
                     ('json', 2, 'pg_catalog.convert_to($2::pg_catalog.text, ''UTF8'')'),
                     ('jsonb', 2, 'pg_catalog.convert_to($2::pg_catalog.text, ''UTF8'')'),
                     ('bytea', 3, '$2')) AS v (value, type, bytes)
    LOOP
        EXECUTE format('CREATE OR REPLACE %s %s.%s(channel text, value %s, key %s, headers anycompatible DEFAULT NULL::jsonb, '
                       'partition int DEFAULT NULL) %s LANGUAGE sql AS %L',
                       form.kind, form.home, form.name, form.value, form.key, form.result, form.body);
    END LOOP;

    FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'walnotify'::regnamespace AND proname IN ('publish', 'publish_event') LOOP
        EXECUTE format('COMMENT ON ROUTINE %1$s IS %2$L; GRANT EXECUTE ON ROUTINE %1$s TO PUBLIC', routine, 'Publishes an event through the WAL');
    END LOOP;
END
$$;

GRANT EXECUTE ON ALL ROUTINES IN SCHEMA walnotify_forward TO PUBLIC;

-- Permissions on channels. They are rows, so that a gateway never runs code that this schema's owner has written.
-- A rule with an empty grantee protects its channels. Any other grantee is the name of a policy on walnotify.grantees.
CREATE TABLE IF NOT EXISTS walnotify.channel_rules (
    pattern text COLLATE "C" CHECK (char_length(pattern) BETWEEN 1 AND 63),
    grantee text COLLATE "C" CHECK (char_length(grantee) <= 63),
    PRIMARY KEY (pattern, grantee)
);

-- This table has no rows, and its policies have no effect. Each names one role, and the server keeps track of that as for a privilege: it
-- follows a rename, is dumped by name, and goes with DROP OWNED. A stored OID would outlast its role, and be another's after a restore.
CREATE TABLE IF NOT EXISTS walnotify.grantees ();

CREATE OR REPLACE VIEW walnotify.channel_permissions AS
SELECT pattern, CASE WHEN grantee = '' THEN 'protect' ELSE 'grant' END AS kind, polroles[1]::regrole AS role
FROM walnotify.channel_rules LEFT JOIN pg_policy ON polrelid = 'walnotify.grantees'::regclass AND polname = grantee
WHERE grantee = '' OR polroles[1] <> 0;

GRANT SELECT ON walnotify.channel_rules, walnotify.grantees, walnotify.channel_permissions TO PUBLIC;

-- Tells gateways of a change, in its place among the commits: through the stock queue, and through the WAL.
CREATE OR REPLACE FUNCTION walnotify.announce_rules()
RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- Default privileges and pg_write_all_data let other roles write to the table.
    IF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = TG_RELID) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the owner of the walnotify installation can change the rules on channels';
    END IF;
    PERFORM pg_notify('walnotify.sender', 'rules');
    PERFORM pg_logical_emit_message(true, 'walnotify', walnotify.notify_data('walnotify.rules', '', NULL, NULL));
    RETURN NULL;
END
$$;

CREATE OR REPLACE TRIGGER announce_rules BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON walnotify.channel_rules
EXECUTE FUNCTION walnotify.announce_rules();
ALTER TABLE walnotify.channel_rules ENABLE ALWAYS TRIGGER announce_rules;

-- Adds or removes a rule. role is NULL for a protection.
CREATE OR REPLACE FUNCTION walnotify.set_rule(wanted text, role regrole, present boolean)
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    holder text := '';
BEGIN
    IF wanted IS NULL OR char_length(wanted) > 63 OR wanted COLLATE "C" !~ E'^(\\\\.|[^\\\\])+$' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a pattern has 1 to 63 characters, and does not end in a single backslash';
    ELSIF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'walnotify.channel_rules'::regclass) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the owner of the walnotify installation can change the rules on channels';
    END IF;

    -- One change at a time, so that a role never has two policies. Nobody reads this table.
    LOCK walnotify.grantees IN EXCLUSIVE MODE;
    IF role IS NOT NULL THEN
        SELECT polname INTO holder FROM pg_policy WHERE polrelid = 'walnotify.grantees'::regclass AND polroles[1] = role;
        IF holder IS NULL AND present THEN
            holder := gen_random_uuid();
            EXECUTE format('CREATE POLICY %I ON walnotify.grantees TO %s', holder, role);
        END IF;
    END IF;

    IF present THEN
        INSERT INTO walnotify.channel_rules VALUES (wanted, holder) ON CONFLICT DO NOTHING;
        RETURN;
    END IF;
    DELETE FROM walnotify.channel_rules WHERE pattern = wanted COLLATE "C" AND grantee = holder COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('there is no such rule with the pattern %s', to_json(wanted)),
            HINT = 'The view walnotify.channel_permissions lists the rules.';
    ELSIF role IS NOT NULL AND NOT EXISTS (SELECT FROM walnotify.channel_rules WHERE grantee = holder COLLATE "C") THEN
        EXECUTE format('DROP POLICY %I ON walnotify.grantees', holder);
    END IF;
END
$$;

-- A role is given by its name, as it is and without quotes. A NULL is an error, like any other name that no role has.
CREATE OR REPLACE FUNCTION walnotify.protect_channels(pattern text) RETURNS void
LANGUAGE sql AS $$SELECT walnotify.set_rule($1, NULL, true)$$;
CREATE OR REPLACE FUNCTION walnotify.unprotect_channels(pattern text) RETURNS void
LANGUAGE sql AS $$SELECT walnotify.set_rule($1, NULL, false)$$;
CREATE OR REPLACE FUNCTION walnotify.grant_listen(pattern text, role text) RETURNS void
LANGUAGE sql AS $$SELECT walnotify.set_rule($1, pg_catalog.quote_ident(coalesce($2, ''))::pg_catalog.regrole, true)$$;
CREATE OR REPLACE FUNCTION walnotify.revoke_listen(pattern text, role text) RETURNS void
LANGUAGE sql AS $$SELECT walnotify.set_rule($1, pg_catalog.quote_ident(coalesce($2, ''))::pg_catalog.regrole, false)$$;

-- The module calls this. To swap the wildcards with those of LIKE, in the pattern and the channel alike, keeps every match.
CREATE OR REPLACE FUNCTION walnotify.may_listen(channel text, role text DEFAULT SESSION_USER)
RETURNS boolean
LANGUAGE sql STABLE STRICT
SET search_path = pg_catalog, pg_temp
AS $$
    SELECT count(*) FILTER (WHERE kind = 'protect') = 0
           OR count(*) FILTER (WHERE pg_has_role($2::name, p.role::oid, 'USAGE')) > 0
           OR (SELECT rolsuper FROM pg_roles WHERE rolname = $2)
    FROM walnotify.channel_permissions AS p
    WHERE translate($1, '*?%_', '%_*?') COLLATE "C" LIKE translate(pattern, '*?%_', '%_*?')
$$;

GRANT EXECUTE ON FUNCTION walnotify.may_listen(text, text) TO PUBLIC;

COMMIT;
