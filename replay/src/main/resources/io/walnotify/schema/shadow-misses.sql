-- The callers of stock NOTIFY that the shadow does not catch, as far as the catalogs show them.
WITH routine AS (
    SELECT oid, prosqlbody::text AS tree, proconfig,
           regexp_replace(prosrc, '--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/', ' ', 'g') AS source
    FROM pg_proc
    WHERE pronamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'walnotify', 'walnotify_forward', 'walnotify_shadow')
), pattern AS (
    SELECT format(':funcid %s |\{NOTIFY', 'pg_catalog.pg_notify'::regproc::oid) AS bound,
           '^search_path=(?!.*walnotify_shadow.*pg_catalog)' AS other_path
), miss (object, reason) AS (
    SELECT pg_describe_object('pg_proc'::regclass, oid, 0), reason
    FROM routine, pattern, LATERAL (VALUES
        (source ~* 'pg_catalog"?\s*\.\s*"?pg_notify\M', 'calls pg_catalog.pg_notify by its full name'),
        (source ~* '(^|[;''$]|\m(begin|then|else|loop))\s*notify\s', 'runs the NOTIFY statement'),
        (source ~* '\mpg_notify\M' AND EXISTS (SELECT FROM unnest(proconfig) AS c WHERE c ~ other_path),
         'has a search_path of its own'),
        (tree ~ bound, 'was bound to the built-in function when it was created'),
        (source = 'triggered_change_notification', 'notifies from C')) AS test (applies, reason)
    WHERE applies
    UNION ALL
    SELECT CASE WHEN rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, ev_class, 0)
                ELSE pg_describe_object('pg_rewrite'::regclass, oid, 0) END,
           'was bound to stock NOTIFY when it was created'
    FROM pg_rewrite, pattern WHERE ev_action::text ~ bound
    UNION ALL
    SELECT 'role ' || setrole::regrole, 'has a search_path of its own; end it with walnotify_shadow, pg_catalog'
    FROM (SELECT DISTINCT ON (setrole) setrole, setting
          FROM pg_db_role_setting, unnest(setconfig) AS setting
          WHERE setrole <> 0 AND starts_with(setting, 'search_path=')
            AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
          ORDER BY setrole, setdatabase DESC) AS effective, pattern
    WHERE setting ~ other_path
    UNION ALL
    SELECT 'other functions with a search_path of their own (' || count(*) || ')',
           'pass it on to the functions that they call and the triggers that they fire'
    FROM routine, pattern
    WHERE source !~* '\mpg_notify\M' AND EXISTS (SELECT FROM unnest(proconfig) AS c WHERE c ~ other_path)
    HAVING count(*) > 0
    UNION ALL
    SELECT 'connections that are open now (' || count(*) || ')', 'keep their search_path until they reconnect'
    FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
      AND coalesce(backend_type, 'client backend') = 'client backend'
    HAVING count(*) > 0
)
SELECT object || ' ' || reason FROM miss ORDER BY 1
