/*-------------------------------------------------------------------------
 *
 * plugin.c
 *	  An output plugin that is pgoutput, less the changes to tables.
 *
 * pgoutput sees a change only after the server has queued its transaction,
 * and perhaps spilled that to disk.  The one callback that comes before is the
 * filter by origin, so we answer that by the kind of record being decoded.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlogreader.h"
#include "fmgr.h"
#include "replication/logical.h"
#include "replication/output_plugin.h"

#if PG_VERSION_NUM >= 190000
typedef ReplOriginId OriginId;
#else
typedef RepOriginId OriginId;
#endif

#if PG_VERSION_NUM < 160000
extern void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);
#endif

static LogicalDecodeFilterByOriginCB pgoutput_filter;

static bool
filter_table_changes(LogicalDecodingContext *context, OriginId origin)
{
	RmgrId kind = XLogRecGetRmid(context->reader);

	return kind == RM_HEAP_ID || kind == RM_HEAP2_ID || pgoutput_filter(context, origin);
}

void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	LogicalOutputPluginInit pgoutput_init = (LogicalOutputPluginInit) load_external_function(
		"$libdir/pgoutput", "_PG_output_plugin_init", true, NULL);

	pgoutput_init(callbacks);
	pgoutput_filter = callbacks->filter_by_origin_cb;
	callbacks->filter_by_origin_cb = filter_table_changes;
}
