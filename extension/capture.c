/*-------------------------------------------------------------------------
 *
 * capture.c
 *	  Decides whether a stock notification goes to the WAL, and makes its record.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/async.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "walnotify.h"

/*
 * A gateway that forwards notifications sends their sender's pid on this
 * channel first, and an empty payload last.  An empty one by itself is its test
 * of the stock queue.
 */
#define SENDER_CHANNEL "walnotify.sender"

int capture_mode = CAPTURE_OFF;
int max_payload_size = STOCK_PAYLOAD_LIMIT;

/* The pid that a gateway has named in this transaction, or zero */
static int32 sender_pid;

static void
forget_sender(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		sender_pid = 0;
}

void
capture_init(void)
{
	RegisterXactCallback(forget_sender, NULL);
}

/*
 * The function that stands in for pg_notify, or InvalidOid if this database
 * lacks the installation.  A role that is no superuser could give a function
 * of its own that name, but cannot write one in C.
 */
Oid
capture_function(void)
{
	Oid types[] = {TEXTOID, TEXTOID};
	Oid schema = get_namespace_oid("walnotify_module", true);
	HeapTuple tuple;
	Form_pg_proc function;
	Oid found;

	if (!OidIsValid(schema) || !OidIsValid(get_namespace_oid("walnotify", true)))
		return InvalidOid;

	tuple = SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum("pg_notify"),
							PointerGetDatum(buildoidvector(types, lengthof(types))),
							ObjectIdGetDatum(schema));
	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	function = (Form_pg_proc) GETSTRUCT(tuple);
	found = function->prolang == ClanguageId && function->prorettype == VOIDOID &&
					superuser_arg(function->proowner)
				? function->oid
				: InvalidOid;
	ReleaseSysCache(tuple);
	return found;
}

/* Whether notifications are to be captured, and can be.  If they cannot, the session is told once.
 */
bool
capture_is_possible(void)
{
	static bool warned = false;
	const char *remedy;

	if (capture_mode == CAPTURE_OFF || RecoveryInProgress())
		return false;

	if (!XLogLogicalInfoActive())
		remedy = "The server cannot decode its WAL. Set wal_level = logical, and restart it.";
	else if (!OidIsValid(capture_function()))
		remedy = "This database lacks the installation. Run \"walnotify install --module\".";
	else
		return true;

	if (!warned)
		ereport(
			WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("walnotify.capture has no effect, so notifications go to the stock queue alone"),
			errhint("%s", remedy));
	warned = true;
	return false;
}

/* Tells the writer, and through a gap marker the channel's readers, that a notification is not in
 * the WAL. */
static void
report_unconvertible(const char *channel)
{
	const char *reason = "a notification has no UTF-8 form, and has gone to the stock queue alone";
	StringInfoData marker;

	ereport(WARNING, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
			errmsg("walnotify cannot capture this: %s", reason));

	record_begin(&marker, RECORD_SIGNAL, RECORD_GAP, MyProcPid);
	/* If it is the channel that has no such form, readers report the marker as malformed. */
	record_append(&marker, channel);
	record_append(&marker, reason);
	pending_add(&marker);
}

static void
check_payload_size(size_t size)
{
	if (size > (size_t) max_payload_size)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("payload string too long"),
			errdetail("It has %zu bytes, and walnotify.max_payload_size is %d.", size,
					  max_payload_size),
			max_payload_size < RECORD_PAYLOAD_LIMIT
				? errhint("A superuser can raise that setting as far as %d.", RECORD_PAYLOAD_LIMIT)
				: errhint("Store the data in a table, and send its key."));
}

/* The stock queue has no room for this payload, so it goes to the WAL or fails. */
static void
capture_long(const char *channel, const char *payload)
{
	StringInfoData record;
	bool converted;
	int payload_start;

	check_payload_size(strlen(payload));
	record_begin(&record, RECORD_SIGNAL, 0, sender_pid != 0 ? sender_pid : MyProcPid);
	converted = record_append(&record, channel);
	payload_start = record.len;
	if (!converted || !record_append(&record, payload))
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("the notification has no UTF-8 form, and is too long for the stock queue"),
				errhint("Encode binary data as text, for example with encode()."));
	check_payload_size(record.len - payload_start - 1);
	pending_add_long(&record);
	pfree(record.data);
}

/*
 * Captures a notification if capture_is_possible.  Returns whether that takes
 * the place of the stock queue, to which the caller must otherwise send it.
 */
bool
capture_notification(const char *channel, const char *payload)
{
	StringInfoData record;
	bool converted;

	/* The stock code has the errors for these. */
	if (IsParallelWorker() || *channel == '\0' || strlen(channel) >= NAMEDATALEN)
		return false;

	if (strlen(payload) > STOCK_PAYLOAD_LIMIT)
	{
		if (capture_mode != CAPTURE_WAL || strcmp(channel, SENDER_CHANNEL) == 0)
			return false;
		capture_long(channel, payload);
		return true;
	}

	if (strcmp(channel, SENDER_CHANNEL) == 0)
	{
		bool is_test = sender_pid == 0 && *payload == '\0';

		sender_pid = (int32) strtol(payload, NULL, 10);
		return capture_mode == CAPTURE_WAL && !is_test;
	}

	record_begin(&record, RECORD_SIGNAL, capture_mode == CAPTURE_BOTH ? RECORD_COPY : 0,
				 sender_pid != 0 ? sender_pid : MyProcPid);
	converted = record_append(&record, channel) && record_append(&record, payload);
	if (converted)
		pending_add(&record);
	else
		report_unconvertible(channel);
	pfree(record.data);
	return converted && capture_mode == CAPTURE_WAL;
}

/* Takes the place of pg_notify.  It looks at the setting each time, so plans outlast a change of
 * that. */
Datum
capture_pg_notify(PG_FUNCTION_ARGS)
{
	const char *channel = PG_ARGISNULL(0) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(0));
	const char *payload = PG_ARGISNULL(1) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(1));

	PreventCommandDuringRecovery("NOTIFY");
	if (!capture_is_possible() || !capture_notification(channel, payload))
		Async_Notify(channel, payload);
	PG_RETURN_VOID();
}
