/*-------------------------------------------------------------------------
 *
 * hooks.c
 *	  Finds the NOTIFY statement and the calls of pg_notify.
 *
 * The statement passes through ProcessUtility wherever it runs.  A built-in
 * function passes no hook when it is called, so we replace pg_notify in each
 * query before that is planned.  An expression that skips the planner keeps
 * the real function, and we can only warn of that.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/syscache.h"
#include "walnotify.h"

PG_MODULE_MAGIC;

/* A gateway keeps the warning with this code from its clients, who do hear the WAL. */
#define ERRCODE_NATIVE_LISTEN MAKE_SQLSTATE('W', 'N', '0', '0', '3')

#if PG_VERSION_NUM >= 190000
#define PLANNER_PARAMETERS \
	Query *query, const char *source, int options, ParamListInfo params, ExplainState *explain
#define PLANNER_ARGUMENTS query, source, options, params, explain
#else
#define PLANNER_PARAMETERS Query *query, const char *source, int options, ParamListInfo params
#define PLANNER_ARGUMENTS query, source, options, params
#endif

#define UTILITY_PARAMETERS \
	PlannedStmt *statement, const char *source, bool read_only_tree, \
		ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment, \
		DestReceiver *dest, QueryCompletion *completion
#define UTILITY_ARGUMENTS \
	statement, source, read_only_tree, context, params, environment, dest, completion

void _PG_init(void);

static const struct config_enum_entry capture_modes[] = {
	{"off", CAPTURE_OFF, false},
	{"both", CAPTURE_BOTH, false},
	{"wal", CAPTURE_WAL, false},
	{NULL, 0, false},
};

static bool warn_on_listen = true;

/* What the planner has last put in place of pg_notify */
static Oid replacement = InvalidOid;

static planner_hook_type prev_planner;
static ProcessUtility_hook_type prev_ProcessUtility;
static needs_fmgr_hook_type prev_needs_fmgr;
static object_access_hook_type prev_object_access;

static bool
replace_pg_notify(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, replace_pg_notify, context, 0);
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_PG_NOTIFY)
	{
		replacement = capture_function();
		if (OidIsValid(replacement))
			((FuncExpr *) node)->funcid = replacement;
	}
	return expression_tree_walker(node, replace_pg_notify, context);
}

static PlannedStmt *
walnotify_planner(PLANNER_PARAMETERS)
{
	replace_pg_notify((Node *) query, NULL);
	return (prev_planner ? prev_planner : standard_planner)(PLANNER_ARGUMENTS);
}

static bool
attribute_has(HeapTuple function, AttrNumber attribute, const char *word)
{
	bool isnull;
	Datum value = SysCacheGetAttr(PROCOID, function, attribute, &isnull);
	char *str;
	bool found = false;

	if (isnull)
		return false;
	str = TextDatumGetCString(value);
	for (const char *rest = str; *rest != '\0' && !found; rest++)
		found = (*rest | 0x20) == *word && pg_strncasecmp(rest, word, strlen(word)) == 0;
	pfree(str);
	return found;
}

/*
 * The planner inlines SQL functions after our hook has run, but not those for
 * which this returns true.  Their bodies are planned when they are called.
 */
static bool
walnotify_needs_fmgr(Oid function)
{
	HeapTuple tuple;
	bool notifies;

	if (prev_needs_fmgr && prev_needs_fmgr(function))
		return true;

	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		return false;
	notifies =
		((Form_pg_proc) GETSTRUCT(tuple))->prolang == SQLlanguageId &&
		(attribute_has(tuple, Anum_pg_proc_prosrc, "pg_notify") ||
		 attribute_has(tuple, Anum_pg_proc_prosqlbody, "funcid " CppAsString2(F_PG_NOTIFY) " "));
	ReleaseSysCache(tuple);
	return notifies;
}

/* The executor reports each function of an expression that it prepares to run. */
static void
walnotify_object_access(ObjectAccessType access, Oid catalog, Oid object, int subid, void *arg)
{
	if (prev_object_access)
		prev_object_access(access, catalog, object, subid, arg);

	if (access == OAT_FUNCTION_EXECUTE && object == replacement)
		check_may_execute(F_PG_NOTIFY);
	if (access == OAT_FUNCTION_EXECUTE && object == F_PG_NOTIFY && capture_is_possible())
		ereport(WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("walnotify cannot capture this: a call of pg_notify() that skips the "
					   "planner goes to the stock queue alone"),
				errhint("In a default under COPY, a trigger's WHEN or an argument of CALL, call it "
						"through a function."));
}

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

	if (IsA(node, NotifyStmt) && !IsInParallelMode() && capture_is_possible())
	{
		NotifyStmt *notify = (NotifyStmt *) node;

		if (capture_notification(notify->conditionname, notify->payload ? notify->payload : ""))
		{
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
_PG_init(void)
{
	/* The function and the plugin load the library too.  Capture must not be on in just the
	 * sessions that have used those. */
	if (!process_shared_preload_libraries_in_progress)
		return;

	/* The prefix is not reserved, since a gateway's clients have settings under it too. */
	DefineCustomEnumVariable(
		"walnotify.capture", "Sets whether NOTIFY and pg_notify() go through the WAL.", NULL,
		&capture_mode, CAPTURE_OFF, capture_modes, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("walnotify.warn_on_listen",
							 "Warns a LISTEN that will not hear captured notifications.", NULL,
							 &warn_on_listen, true, PGC_USERSET, 0, NULL, NULL, NULL);

	capture_init();

	prev_planner = planner_hook;
	planner_hook = walnotify_planner;
	prev_ProcessUtility = ProcessUtility_hook;
	ProcessUtility_hook = walnotify_ProcessUtility;
	prev_needs_fmgr = needs_fmgr_hook;
	needs_fmgr_hook = walnotify_needs_fmgr;
	prev_object_access = object_access_hook;
	object_access_hook = walnotify_object_access;
}
