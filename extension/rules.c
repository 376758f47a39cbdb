/*-------------------------------------------------------------------------
 *
 * rules.c
 *	  Holds the server's own LISTEN to the rules on channels.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "walnotify.h"

/* Where no rule has ever been made, a LISTEN costs no query and takes no snapshot. */
static bool
has_rules(void)
{
	Oid schema = get_namespace_oid("walnotify", true);
	Oid table = OidIsValid(schema) ? get_relname_relid("channel_rules", schema) : InvalidOid;
	Relation rules = OidIsValid(table) ? try_relation_open(table, AccessShareLock) : NULL;
	bool found;

	if (rules == NULL)
		return false;
	found = rules->rd_rel->relkind != RELKIND_RELATION || RelationGetNumberOfBlocks(rules) > 0;
	relation_close(rules, AccessShareLock);
	return found;
}

/*
 * A role with REPLICATION can read every notification in the WAL, so it is not
 * held back here either.  Nor does it run the function, which the schema's
 * owner could have replaced.
 */
void
rules_check_listen(const char *channel)
{
	Oid type = TEXTOID;
	Datum name;
	bool is_null;
	bool allowed;

	if (has_rolreplication(GetSessionUserId()) || !has_rules())
		return;

	name = CStringGetTextDatum(channel);
	SPI_connect();
	PushActiveSnapshot(GetLatestSnapshot());
	allowed =
		SPI_execute_with_args("SELECT walnotify.may_listen($1) IS TRUE", 1, &type, &name, NULL,
							  true, 1) == SPI_OK_SELECT &&
		SPI_processed == 1 &&
		DatumGetBool(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null));
	PopActiveSnapshot();
	SPI_finish();

	if (!allowed)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for channel \"%s\"", channel),
				errhint("walnotify.grant_listen() allows it."));
}
