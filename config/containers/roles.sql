-- psql runs this once, when the primary's data directory is created.
\getenv password WALNOTIFY_PASSWORD
CREATE ROLE walnotify LOGIN REPLICATION PASSWORD :'password';

-- A new slot on the standby waits for the record that this function writes. Servers before 16 have no such function.
SELECT format('GRANT EXECUTE ON FUNCTION %s TO walnotify', oid::regprocedure)
FROM pg_proc WHERE proname = 'pg_log_standby_snapshot' \gexec

SELECT pg_create_physical_replication_slot('standby');
