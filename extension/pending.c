/*-------------------------------------------------------------------------
 *
 * pending.c
 *	  Keeps a transaction's captured records until they can be written.
 *
 * A transactional message assigns a transaction id.  Stock NOTIFY takes none
 * before the commit, and some statements rely on that: DROP INDEX CONCURRENTLY,
 * SET TRANSACTION SNAPSHOT, the creation of a logical slot, and any parallel
 * query.  So records wait in a list until the transaction has an id for another
 * reason, or commits.  They stay there to fold repeats, since readers do not do
 * that for copies.
 *
 * Whoever writes another transactional message calls pending_write first, which
 * keeps the order of sending.  A savepoint can then undo the writing of a record
 * that was sent before it, and that record has to be written again.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"
#include "walnotify.h"

typedef struct Pending
{
	SubTransactionId sent_in;
	SubTransactionId written_in;
	int len; /* zero stands for records that were written and not kept */
	char data[FLEXIBLE_ARRAY_MEMBER];
} Pending;

typedef struct PendingEntry
{
	Pending *record;
	uint32 hash;
	char status;
} PendingEntry;

#define SH_PREFIX recordset
#define SH_ELEMENT_TYPE PendingEntry
#define SH_KEY_TYPE Pending *
#define SH_KEY record
#define SH_HASH_KEY(table, key) hash_bytes((unsigned char *) (key)->data, (key)->len)
#define SH_EQUAL(table, a, b) ((a)->len == (b)->len && memcmp((a)->data, (b)->data, (a)->len) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* These last until the transaction ends, and point into its memory. */
static List *in_order;
static recordset_hash *distinct;

/* How many at the start of in_order are in the WAL */
static int written;

/* Another library's callback may notify after ours has run. */
static bool committing;

void
pending_write(void)
{
	while (written < list_length(in_order))
	{
		Pending *record = list_nth(in_order, written);

		CHECK_FOR_INTERRUPTS();
		if (record->len > 0)
			record_write(record->data, record->len, true);
		record->written_in = GetCurrentSubTransactionId();
		written++;
	}
}

static void
keep_unless_repeated(const char *data, int len)
{
	MemoryContext memory = MemoryContextSwitchTo(TopTransactionContext);
	Pending *record = palloc(offsetof(Pending, data) + len);

	record->sent_in = GetCurrentSubTransactionId();
	record->written_in = InvalidSubTransactionId;
	record->len = len;
	memcpy(record->data, data, len);

	if (distinct == NULL)
		distinct = recordset_create(TopTransactionContext, 2, NULL);
	if (recordset_lookup(distinct, record) != NULL)
		pfree(record);
	else
	{
		bool found;

		/* In this order, a rollback cleans up after either has run out of memory. */
		in_order = lappend(in_order, record);
		recordset_insert(distinct, record, &found);
	}
	MemoryContextSwitchTo(memory);
}

static bool
may_write_now(void)
{
	return !IsInParallelMode() && (committing || TransactionIdIsValid(GetTopTransactionIdIfAny()));
}

void
pending_add(StringInfo record)
{
	keep_unless_repeated(record->data, record->len);
	if (may_write_now())
		pending_write();
}

/*
 * For a record that readers fold.  It is kept only if it has to wait, so a
 * trigger on many rows does not fill the backend's memory.
 */
void
pending_add_long(StringInfo record)
{
	if (!may_write_now())
	{
		pending_add(record);
		return;
	}
	/* PREPARE TRANSACTION must still be refused. */
	keep_unless_repeated("", 0);
	pending_write();
	record_write(record->data, record->len, true);
}

static void
end_transaction(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_PREPARE && in_order != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot PREPARE a transaction that has executed LISTEN, UNLISTEN, or NOTIFY"));

	if (event == XACT_EVENT_PRE_COMMIT)
	{
		committing = true;
		pending_write();
	}

	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
	{
		in_order = NIL;
		distinct = NULL;
		written = 0;
		committing = false;
	}
}

/* Subtransaction ids grow, so those of its children are greater than its own. */
static void
end_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent, void *arg)
{
	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;

	while (written > 0 && ((Pending *) list_nth(in_order, written - 1))->written_in >= subxact)
		written--;

	while (in_order != NIL && ((Pending *) llast(in_order))->sent_in >= subxact)
	{
		Pending *undone = llast(in_order);

		in_order = list_delete_last(in_order);
		recordset_delete(distinct, undone);
		pfree(undone);
	}
}

void
pending_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}
