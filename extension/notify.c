/*-------------------------------------------------------------------------
 *
 * notify.c
 *	  walnotify.notify() in C.
 *
 * A call with headers, and one that is going to fail, is left to the PL/pgSQL
 * function walnotify.notify_in_full, so both forms have the same errors.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "walnotify.h"

/* No encoding's text grows more than fourfold in UTF-8, so two such fields are within the limit. */
#define LONGEST_HERE 125000

static bool
append_argument(StringInfo record, FunctionCallInfo fcinfo, int number, size_t shortest,
				size_t longest)
{
	const char *value = PG_ARGISNULL(number) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(number));
	size_t len = strlen(value);

	return len >= shortest && len <= longest && record_append(record, value);
}

static Datum
notify_in_full(FunctionCallInfo fcinfo)
{
	call_installed("walnotify.notify_in_full(pg_catalog.text, pg_catalog.text, pg_catalog.text, "
				   "pg_catalog.jsonb, boolean)",
				   fcinfo->args, 5, PG_GET_COLLATION());
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(walnotify_notify);

/* walnotify.notify(channel text, payload text, key text, headers jsonb, ordered boolean) */
Datum
walnotify_notify(PG_FUNCTION_ARGS)
{
	bool has_key = !PG_ARGISNULL(2);
	bool ordered = PG_ARGISNULL(4) || PG_GETARG_BOOL(4);
	StringInfoData record;

	if (ordered)
		pending_write();

	record_begin(&record, RECORD_SIGNAL, has_key ? RECORD_HAS_KEY : 0, MyProcPid);
	if (!PG_ARGISNULL(3) || RecoveryInProgress() || !XLogLogicalInfoActive() ||
		!append_argument(&record, fcinfo, 0, 1, NAMEDATALEN - 1) ||
		!append_argument(&record, fcinfo, 1, 0, LONGEST_HERE) ||
		(has_key && !append_argument(&record, fcinfo, 2, 0, LONGEST_HERE)))
		return notify_in_full(fcinfo);

	check_may_execute(F_EMIT_BYTEA);
	record_write(record.data, record.len, ordered);
	pfree(record.data);
	PG_RETURN_VOID();
}
