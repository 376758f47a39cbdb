#!/bin/sh
# standby.sh COMMAND...: copies the server at PRIMARY_URL into PGDATA unless that has been done, and runs the command.
set -eu

if [ ! -f "$PGDATA/PG_VERSION" ]; then
    # The copy goes to another directory first, so that the next start cannot mistake an interrupted one for complete.
    rm -rf "$PGDATA.partial"
    pg_basebackup --dbname="$PRIMARY_URL" --pgdata="$PGDATA.partial" --slot=standby --write-recovery-conf --checkpoint=fast
    chmod 700 "$PGDATA.partial"
    [ ! -d "$PGDATA" ] || rmdir "$PGDATA"
    mv "$PGDATA.partial" "$PGDATA"
fi
exec "$@"
