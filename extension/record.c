/*-------------------------------------------------------------------------
 *
 * record.c
 *	  Writes notifications to the WAL as notify-data records.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "replication/message.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "walnotify.h"

#define RECORD_PREFIX "walnotify"

void
record_begin(StringInfo record, int format, int flags, int32 pid)
{
	initStringInfo(record);
	pq_sendbyte(record, format);
	pq_sendbyte(record, flags);
	pq_sendint32(record, pid);
}

/*
 * Appends a string of the database's encoding as UTF-8, and a NUL.  Returns
 * false if it has no such form, which leaves the record unusable.
 */
bool
record_append(StringInfo record, const char *str)
{
	int encoding = GetDatabaseEncoding();
	int len = strlen(str);
	int room = len * MAX_CONVERSION_GROWTH + 1;
	Oid conversion;
	char *converted;

	if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
	{
		appendBinaryStringInfo(record, str, len);
		appendStringInfoChar(record, '\0');
		return pg_verify_mbstr(PG_UTF8, str, len, true);
	}

	conversion = FindDefaultConversion(PG_CATALOG_NAMESPACE, encoding, PG_UTF8);
	enlargeStringInfo(record, room);
	converted = record->data + record->len;
	if (!OidIsValid(conversion) ||
		pg_do_encoding_conversion_buf(conversion, encoding, PG_UTF8, (unsigned char *) str, len,
									  (unsigned char *) converted, room, true) != len)
		return false;
	record->len += strlen(converted);
	appendStringInfoChar(record, '\0');
	return true;
}

/* No commit will flush a record that is not transactional. */
void
record_write(const char *data, int len, bool transactional)
{
#if PG_VERSION_NUM >= 170000
	LogLogicalMessage(RECORD_PREFIX, data, len, transactional, !transactional);
#else
	LogLogicalMessage(RECORD_PREFIX, data, len, transactional);
#endif
}

bool
may_execute(Oid role, Oid function)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
#else
	return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

/* For a function that the module calls or stands in for, so that a REVOKE on it still counts. */
void
check_may_execute(Oid function)
{
	if (!may_execute(GetUserId(), function))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
}

/* Calls one of the schema's functions, for its effect. */
void
call_installed(const char *signature, const NullableDatum *args, int nargs, Oid collation)
{
	Oid oid = DatumGetObjectId(DirectFunctionCall1(regprocedurein, CStringGetDatum(signature)));
	FunctionCallInfo call = palloc(SizeForFunctionCallInfo(nargs));
	FmgrInfo function;

	check_may_execute(oid);
	fmgr_info(oid, &function);
	InitFunctionCallInfoData(*call, &function, nargs, collation, NULL, NULL);
	memcpy(call->args, args, nargs * sizeof(NullableDatum));
	FunctionCallInvoke(call);
}
