/*-------------------------------------------------------------------------
 *
 * function.c
 *	  Captures the calls of pg_notify, and checks the privilege for them.
 *
 * A built-in function passes no hook when it is called, so we replace pg_notify
 * in each query before that is planned.  That works on every system.  An
 * expression that skips the planner keeps the built-in function, which builtins.c
 * redirects where the system allows it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "walnotify.h"

#if PG_VERSION_NUM >= 190000
#define PLANNER_PARAMETERS \
	Query *query, const char *source, int options, ParamListInfo params, ExplainState *explain
#define PLANNER_ARGUMENTS query, source, options, params, explain
#else
#define PLANNER_PARAMETERS Query *query, const char *source, int options, ParamListInfo params
#define PLANNER_ARGUMENTS query, source, options, params
#endif

static bool hooks_installed = false;

static planner_hook_type prev_planner;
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
		Oid replacement = capture_function();

		/* A REVOKE on the replacement must not make pg_notify fail, and roles share plans. */
		if (OidIsValid(replacement) &&
			(!builtins_redirected || may_execute(ACL_ID_PUBLIC, replacement)))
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
 * Likewise, JIT-compiled code calls an internal function by its symbol, and not
 * through the table that builtins.c has changed, unless this returns true.
 */
static bool
walnotify_needs_fmgr(Oid function)
{
	HeapTuple tuple;
	Oid language;
	bool notifies;

	if (builtin_is_redirected(function) || (prev_needs_fmgr && prev_needs_fmgr(function)))
		return true;

	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		return false;
	language = ((Form_pg_proc) GETSTRUCT(tuple))->prolang;
	notifies =
		(language == SQLlanguageId || language == INTERNALlanguageId) &&
		(attribute_has(tuple, Anum_pg_proc_prosrc, "pg_notify") ||
		 attribute_has(tuple, Anum_pg_proc_prosqlbody, "funcid " CppAsString2(F_PG_NOTIFY) " "));
	ReleaseSysCache(tuple);
	return notifies;
}

/* Whether this is walnotify_module.pg_notify, under any name or owner */
static bool
is_replacement(Oid function)
{
	HeapTuple tuple;
	bool found;

	if (function < FirstNormalObjectId)
		return false;
	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		return false;
	found = ((Form_pg_proc) GETSTRUCT(tuple))->prolang == ClanguageId &&
			attribute_has(tuple, Anum_pg_proc_prosrc, "walnotify_pg_notify");
	ReleaseSysCache(tuple);
	return found;
}

PG_FUNCTION_INFO_V1(walnotify_pg_notify);

/* walnotify_module.pg_notify(text, text), which is also there where the library is not preloaded */
Datum
walnotify_pg_notify(PG_FUNCTION_ARGS)
{
	if (!hooks_installed)
		check_may_execute(F_PG_NOTIFY);
	return capture_pg_notify(fcinfo);
}

/*
 * The executor reports each function of an expression that it prepares to run.
 * That is when stock checks the privilege, perhaps for another role than the
 * one that later fetches from the cursor.
 */
static void
walnotify_object_access(ObjectAccessType access, Oid catalog, Oid object, int subid, void *arg)
{
	if (prev_object_access)
		prev_object_access(access, catalog, object, subid, arg);

	if (access == OAT_FUNCTION_EXECUTE && is_replacement(object))
		check_may_execute(F_PG_NOTIFY);
	if (access == OAT_FUNCTION_EXECUTE && object == F_PG_NOTIFY && !builtins_redirected &&
		capture_is_possible())
		ereport(WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("walnotify cannot capture this: a call of pg_notify() that skips the "
					   "planner goes to the stock queue alone"),
				errhint("Call it through a function. The server's log said at its start why the "
						"built-in one could not be redirected."));
}

void
function_init(void)
{
	prev_planner = planner_hook;
	planner_hook = walnotify_planner;
	prev_needs_fmgr = needs_fmgr_hook;
	needs_fmgr_hook = walnotify_needs_fmgr;
	prev_object_access = object_access_hook;
	object_access_hook = walnotify_object_access;
	hooks_installed = true;
}
