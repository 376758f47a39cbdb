/*-------------------------------------------------------------------------
 *
 * capture.c
 *	  Writes stock notifications to the WAL.
 *
 * A notification is written at once, as a transactional message, so decoding
 * leaves out what a rollback or a savepoint undoes.  Like async.c, we remember
 * what the transaction has sent: to fold repeats, which readers do not do for
 * copies, and to refuse PREPARE TRANSACTION.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/async.h"
#include "common/hashfn.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "walnotify.h"

/* As in async.c, which does not export it */
#define NOTIFY_PAYLOAD_MAX_LENGTH (BLCKSZ - NAMEDATALEN - 128)

/*
 * A gateway that forwards notifications sends their sender's pid on this
 * channel first, and an empty payload last.  An empty one by itself is its test
 * of the stock queue.
 */
#define SENDER_CHANNEL "walnotify.sender"

/* A record that the transaction has written */
typedef struct Sent
{
	struct Sent *previous;
	SubTransactionId subxact;
	int len;
	char data[FLEXIBLE_ARRAY_MEMBER];
} Sent;

typedef struct SentEntry
{
	Sent *sent;
	uint32 hash;
	char status;
} SentEntry;

#define SH_PREFIX sentset
#define SH_ELEMENT_TYPE SentEntry
#define SH_KEY_TYPE Sent *
#define SH_KEY sent
#define SH_HASH_KEY(table, key) hash_bytes((unsigned char *) (key)->data, (key)->len)
#define SH_EQUAL(table, a, b) ((a)->len == (b)->len && memcmp((a)->data, (b)->data, (a)->len) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

int capture_mode = CAPTURE_OFF;

/* These last until the transaction ends, and point into its memory. */
static Sent *last_sent;
static sentset_hash *all_sent;
static int32 sender_pid;

static void
end_transaction(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_PREPARE && last_sent != NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot PREPARE a transaction that has executed LISTEN, UNLISTEN, or NOTIFY"));

	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
	{
		last_sent = NULL;
		all_sent = NULL;
		sender_pid = 0;
	}
}

/* Subtransaction ids grow, so those of its children are greater than its own. */
static void
end_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent, void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && last_sent != NULL && last_sent->subxact >= subxact)
	{
		Sent *undone = last_sent;

		last_sent = undone->previous;
		sentset_delete(all_sent, undone);
		pfree(undone);
	}
}

void
capture_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}

static void
write_unless_sent(StringInfo record)
{
	Sent *sent = MemoryContextAlloc(TopTransactionContext, offsetof(Sent, data) + record->len);
	bool found;

	sent->previous = last_sent;
	sent->subxact = GetCurrentSubTransactionId();
	sent->len = record->len;
	memcpy(sent->data, record->data, record->len);

	if (all_sent == NULL)
		all_sent = sentset_create(TopTransactionContext, 2, NULL);
	sentset_insert(all_sent, sent, &found);
	if (found)
		pfree(sent);
	else
	{
		last_sent = sent;
		record_write(record, true);
	}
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

	record_begin(&marker, RECORD_GAP, MyProcPid);
	/* If it is the channel that has no such form, readers report the marker as malformed. */
	record_append(&marker, channel);
	record_append(&marker, reason);
	write_unless_sent(&marker);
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
	if (*channel == '\0' || strlen(channel) >= NAMEDATALEN ||
		strlen(payload) >= NOTIFY_PAYLOAD_MAX_LENGTH)
		return false;

	if (strcmp(channel, SENDER_CHANNEL) == 0)
	{
		bool is_test = sender_pid == 0 && *payload == '\0';

		sender_pid = (int32) strtol(payload, NULL, 10);
		return capture_mode == CAPTURE_WAL && !is_test;
	}

	/* A message needs a transaction id, which cannot be assigned in parallel mode. */
	if (IsInParallelMode())
	{
		ereport(WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("walnotify cannot capture this: pg_notify() in a parallel query has gone to "
					   "the stock queue alone"),
				errhint("Mark the function that calls it PARALLEL UNSAFE."));
		return false;
	}

	record_begin(&record, capture_mode == CAPTURE_BOTH ? RECORD_COPY : 0,
				 sender_pid != 0 ? sender_pid : MyProcPid);
	converted = record_append(&record, channel) && record_append(&record, payload);
	if (converted)
		write_unless_sent(&record);
	else
		report_unconvertible(channel);
	pfree(record.data);
	return converted && capture_mode == CAPTURE_WAL;
}

PG_FUNCTION_INFO_V1(walnotify_pg_notify);

/* What the planner calls in place of pg_notify.  It looks at the setting each time, so plans
 * outlast a change of that. */
Datum
walnotify_pg_notify(PG_FUNCTION_ARGS)
{
	const char *channel = PG_ARGISNULL(0) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(0));
	const char *payload = PG_ARGISNULL(1) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(1));

	PreventCommandDuringRecovery("NOTIFY");
	if (!capture_is_possible() || !capture_notification(channel, payload))
		Async_Notify(channel, payload);
	PG_RETURN_VOID();
}
