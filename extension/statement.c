/*-------------------------------------------------------------------------
 *
 * statement.c
 *	  Captures the NOTIFY statement, and checks a LISTEN.
 *
 * Both pass through ProcessUtility wherever they run.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/utility.h"
#include "utils/resowner.h"
#include "walnotify.h"

/* A gateway keeps the warning with this code from its clients, who do hear the WAL. */
#define ERRCODE_NATIVE_LISTEN MAKE_SQLSTATE('W', 'N', '0', '0', '3')

#define UTILITY_PARAMETERS \
	PlannedStmt *statement, const char *source, bool read_only_tree, \
		ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment, \
		DestReceiver *dest, QueryCompletion *completion
#define UTILITY_ARGUMENTS \
	statement, source, read_only_tree, context, params, environment, dest, completion

bool warn_on_listen = true;

static ProcessUtility_hook_type prev_ProcessUtility;

/*
 * Lets the hooks before ours see a NOTIFY that must not reach the stock queue.
 * They end in the server's own NOTIFY, which only a rollback takes back.
 */
static void
run_and_roll_back(UTILITY_PARAMETERS)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		prev_ProcessUtility(UTILITY_ARGUMENTS);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(memory);
		CurrentResourceOwner = owner;
		ReThrowError(error);
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
}

static void
walnotify_ProcessUtility(UTILITY_PARAMETERS)
{
	Node *node = statement->utilityStmt;
	bool listens = IsA(node, ListenStmt);

	if (listens)
		rules_check_listen(((ListenStmt *) node)->conditionname);

	if (IsA(node, NotifyStmt) && !IsInParallelMode() && capture_is_possible())
	{
		NotifyStmt *notify = (NotifyStmt *) node;
		const char *payload = notify->payload ? notify->payload : "";

		if (capture_notification(notify->conditionname, payload))
		{
			/* Earlier hooks end in the server's own NOTIFY, which would refuse a long payload. */
			if (prev_ProcessUtility && strlen(payload) > STOCK_PAYLOAD_LIMIT)
			{
				statement = copyObject(statement);
				((NotifyStmt *) statement->utilityStmt)->payload = NULL;
			}
			if (prev_ProcessUtility)
				run_and_roll_back(UTILITY_ARGUMENTS);
			return;
		}
	}

	(prev_ProcessUtility ? prev_ProcessUtility : standard_ProcessUtility)(UTILITY_ARGUMENTS);

	if (listens && warn_on_listen && capture_mode == CAPTURE_WAL && capture_is_possible())
		ereport(
			WARNING, errcode(ERRCODE_NATIVE_LISTEN),
			errmsg(
				"this LISTEN will not hear captured notifications, since walnotify.capture is wal"),
			errhint("Listen through a walnotify gateway, or set walnotify.capture to both."));
}

void
statement_init(void)
{
	prev_ProcessUtility = ProcessUtility_hook;
	ProcessUtility_hook = walnotify_ProcessUtility;
}
