-- Undoes module.sql, but for walnotify.notify and walnotify.publish, which install.sql makes again and uninstall.sql drops.
DO $$
BEGIN
    DROP FUNCTION IF EXISTS walnotify_module.pg_notify(text, text);
    DROP SCHEMA walnotify_module;
    EXECUTE format('ALTER DATABASE %I RESET walnotify.capture', current_database());
END
$$;
