/*-------------------------------------------------------------------------
 *
 * publish.c
 *	  walnotify.publish() in C.
 *
 * An event with a long channel, and one that may be going to fail, is left to
 * the PL/pgSQL function walnotify.publish_in_full, so both forms have the same
 * errors.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "walnotify.h"

#define LONGEST_CHANNEL 200
#define RESERVED_HEADERS "walnotify."

typedef enum ValueType
{
	VALUE_TOMBSTONE,
	VALUE_TEXT,
	VALUE_JSON,
	VALUE_BYTES
} ValueType;

/* The arguments of walnotify.publish_in_full */
enum
{
	CHANNEL,
	TYPE,
	VALUE,
	KEY,
	HEADERS,
	PARTITION,
	ARGUMENTS
};

static char *
as_string(Datum value, Oid type)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
}

static NullableDatum
value_as_bytes(NullableDatum value, Oid type)
{
	if (!value.isnull && type != BYTEAOID)
	{
		Datum text =
			type == JSONBOID ? CStringGetTextDatum(as_string(value.value, type)) : value.value;

		value.value = DirectFunctionCall2(pg_convert_to, text,
										  DirectFunctionCall1(namein, CStringGetDatum("UTF8")));
	}
	return value;
}

static NullableDatum
headers_as_jsonb(NullableDatum headers, Oid type)
{
	if (!headers.isnull && type != JSONBOID)
		headers.value =
			DirectFunctionCall1(jsonb_in, CStringGetDatum(as_string(headers.value, type)));
	return headers;
}

/* As jsonb_each_text gives it */
static char *
header_text(JsonbValue *value)
{
	Jsonb *json;

	if (value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	json = JsonbValueToJsonb(value);
	return JsonbToCString(NULL, &json->root, VARSIZE(json));
}

static bool
append_headers(StringInfo record, Jsonb *headers)
{
	JsonbIterator *fields = JsonbIteratorInit(&headers->root);
	JsonbValue name;
	JsonbValue value;

	if (JsonbIteratorNext(&fields, &name, true) != WJB_BEGIN_OBJECT)
		return false;
	while (JsonbIteratorNext(&fields, &name, true) == WJB_KEY)
	{
		char *text = header_text(&name);

		if (strncmp(text, RESERVED_HEADERS, strlen(RESERVED_HEADERS)) == 0 ||
			!record_append(record, text))
			return false;
		JsonbIteratorNext(&fields, &value, true);
		pq_sendbyte(record, value.type != jbvNull);
		if (value.type != jbvNull && !record_append(record, header_text(&value)))
			return false;
	}
	return true;
}

static bool
append_channel(StringInfo record, const char *channel)
{
	int start = record->len;
	int len;

	if (channel[0] == '\0' || strlen(channel) >= NAMEDATALEN || !record_append(record, channel))
		return false;

	/* It fits an identifier, so LISTEN keeps all of it. */
	len = record->len - start - 1;
	pq_sendbyte(record, len);
	return len <= LONGEST_CHANNEL;
}

static bool
make_record(StringInfo record, const NullableDatum *args)
{
	bytea *value = args[VALUE].isnull ? NULL : DatumGetByteaPP(args[VALUE].value);
	int size = value == NULL ? 0 : VARSIZE_ANY_EXHDR(value);
	int32 partition = args[PARTITION].isnull ? -1 : DatumGetInt32(args[PARTITION].value);

	record_begin(record, RECORD_EVENT, args[KEY].isnull ? 0 : RECORD_HAS_KEY, MyProcPid);
	if (size > RECORD_PAYLOAD_LIMIT || (partition < 0 && !args[PARTITION].isnull) ||
		args[CHANNEL].isnull || !append_channel(record, TextDatumGetCString(args[CHANNEL].value)))
		return false;

	pq_sendbyte(record, value == NULL ? VALUE_TOMBSTONE : DatumGetInt32(args[TYPE].value));
	pq_sendint32(record, partition);
	pq_sendint32(record, size);
	if (value != NULL)
		appendBinaryStringInfo(record, VARDATA_ANY(value), size);

	return (args[KEY].isnull || record_append(record, TextDatumGetCString(args[KEY].value))) &&
		   (args[HEADERS].isnull || append_headers(record, DatumGetJsonbP(args[HEADERS].value))) &&
		   record->len <= RECORD_PAYLOAD_LIMIT;
}

PG_FUNCTION_INFO_V1(walnotify_publish);

/* walnotify.publish(channel text, value text | json | jsonb | bytea, key text, headers
 * anycompatible, partition int) */
Datum
walnotify_publish(PG_FUNCTION_ARGS)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 1);
	NullableDatum args[ARGUMENTS];
	StringInfoData record;

	/* Only a call by the protocol's FunctionCall message has no expression. */
	if (!OidIsValid(type))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("walnotify.publish must be called from SQL"));

	args[CHANNEL] = fcinfo->args[0];
	args[TYPE].value = Int32GetDatum(type == TEXTOID	? VALUE_TEXT
									 : type == BYTEAOID ? VALUE_BYTES
														: VALUE_JSON);
	args[TYPE].isnull = false;
	args[VALUE] = value_as_bytes(fcinfo->args[1], type);
	args[KEY] = fcinfo->args[2];
	args[HEADERS] = headers_as_jsonb(fcinfo->args[3], get_fn_expr_argtype(fcinfo->flinfo, 3));
	args[PARTITION] = fcinfo->args[4];

	pending_write();
	if (RecoveryInProgress() || !XLogLogicalInfoActive() || !make_record(&record, args))
		call_installed("walnotify.publish_in_full(pg_catalog.text, int, pg_catalog.bytea, "
					   "pg_catalog.text, pg_catalog.jsonb, int)",
					   args, ARGUMENTS, PG_GET_COLLATION());
	else
	{
		check_may_execute(F_EMIT_BYTEA);
		record_write(record.data, record.len, true);
		pfree(record.data);
	}
	PG_RETURN_VOID();
}
