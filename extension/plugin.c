/*-------------------------------------------------------------------------
 *
 * plugin.c
 *	  An output plugin that is pgoutput, less the changes to tables.
 *
 * pgoutput sees a change only after the server has queued its transaction,
 * and perhaps spilled that to disk.  The one callback that comes before is the
 * filter by origin, so we answer that by the kind of record being decoded.
 *
 * A walsender also makes a system call for each message.  We leave a short
 * transaction's messages in its buffer, so that all go out with the commit.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlogreader.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "port/pg_bswap.h"
#include "replication/logical.h"
#include "replication/output_plugin.h"

#include "utils/timestamp.h"

#if PG_VERSION_NUM >= 190000
typedef ReplOriginId OriginId;
#else
typedef RepOriginId OriginId;
#endif

#if PG_VERSION_NUM < 160000
extern void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);
#endif

/* Where an XLogData message has its send time, and where pgoutput's part starts */
#define SEND_TIME_AT 17
#define OUTPUT_AT 25

/* Half of the send buffer, so that adding to that never blocks */
#define MAX_UNFLUSHED 4096

static LogicalDecodeFilterByOriginCB pgoutput_filter;
static LogicalDecodeStartupCB pgoutput_startup;
static LogicalOutputPluginWriterWrite walsender_write;
static int unflushed;

static bool
filter_table_changes(LogicalDecodingContext *context, OriginId origin)
{
	RmgrId kind = XLogRecGetRmid(context->reader);

	return kind == RM_HEAP_ID || kind == RM_HEAP2_ID || pgoutput_filter(context, origin);
}

/* The walsender's own function flushes, and waits while the client is not reading. */
static void
write_buffered(LogicalDecodingContext *context, XLogRecPtr lsn, TransactionId xid, bool last_write)
{
	StringInfo out = context->out;
	char kind = out->len > OUTPUT_AT + 1 ? out->data[OUTPUT_AT] : 0;
	bool commit_follows = kind == 'B' || (kind == 'M' && out->data[OUTPUT_AT + 1] != 0);

	if (commit_follows && out->len <= MAX_UNFLUSHED - unflushed)
	{
		uint64 now = pg_hton64(GetCurrentTimestamp());

		memcpy(out->data + SEND_TIME_AT, &now, sizeof(now));
		out->cursor = 'd';
		pq_endmessage_reuse(out);
		unflushed += out->len;
	}
	else
	{
		walsender_write(context, lsn, xid, last_write);
		unflushed = 0;
	}
}

static void
startup(LogicalDecodingContext *context, OutputPluginOptions *options, bool is_init)
{
	pgoutput_startup(context, options, is_init);

	/* The SQL functions for decoding have a writer of their own, and report no progress. */
	if (context->update_progress != NULL)
	{
		walsender_write = context->write;
		context->write = write_buffered;
	}
}

void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	LogicalOutputPluginInit pgoutput_init = (LogicalOutputPluginInit) load_external_function(
		"$libdir/pgoutput", "_PG_output_plugin_init", true, NULL);

	pgoutput_init(callbacks);
	pgoutput_filter = callbacks->filter_by_origin_cb;
	callbacks->filter_by_origin_cb = filter_table_changes;
	pgoutput_startup = callbacks->startup_cb;
	callbacks->startup_cb = startup;
}
