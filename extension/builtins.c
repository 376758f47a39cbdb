/*-------------------------------------------------------------------------
 *
 * builtins.c
 *	  Redirects the calls of built-in functions that no hook reports.
 *
 * A CHECK constraint, a default under COPY and many other expressions run
 * without the planner's hook, and the server has no hook for the call of a
 * built-in function.  It does look each one up in the table fmgr_builtins, so we
 * put our own addresses there: for pg_notify, and for pg_logical_emit_message,
 * whose message must not overtake a pending record.  The server's files and
 * catalogs stay as they are.
 *
 * The table is in read-only memory.  We change it once, while the libraries are
 * preloaded and the process has a single thread, and give each page its former
 * protection back.  Where the system does not tell us that protection, or does
 * not let us change it, the table stays as it is, and function.c warns of each
 * call that is not captured.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "storage/fd.h"
#include "utils/fmgrprotos.h"
#include "utils/fmgrtab.h"
#include "walnotify.h"

bool builtins_redirected = false;

/* The server too has one routine for both forms, since text and bytea are stored alike. */
static Datum
emit_after_pending(PG_FUNCTION_ARGS)
{
	bool transactional = PG_GETARG_BOOL(0);

	if (transactional)
		pending_write();
	return pg_logical_emit_message_bytea(fcinfo);
}

#ifdef __linux__

/* The PROT_ flags of the page with this address, or -1 with errno set */
static int
protection_at(uintptr_t address)
{
	FILE *maps = AllocateFile("/proc/self/maps", "r");
	unsigned long start;
	unsigned long end;
	char flags[5];
	int protection = -1;

	if (maps == NULL)
		return -1;
	while (protection < 0 && fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, flags) == 3)
		if (start <= address && address < end)
			protection = (flags[0] == 'r' ? PROT_READ : 0) | (flags[1] == 'w' ? PROT_WRITE : 0) |
						 (flags[2] == 'x' ? PROT_EXEC : 0);
	FreeFile(maps);
	if (protection < 0)
		errno = EFAULT;
	return protection;
}

/* Returns false with errno set if the entry is unchanged. */
static bool
redirect(Oid function, PGFunction target)
{
	uintptr_t entry = (uintptr_t) &fmgr_builtins[fmgr_builtin_oid_index[function]].func;
	uintptr_t page_size = sysconf(_SC_PAGESIZE);
	void *page = (void *) (entry - entry % page_size);
	int protection = protection_at(entry);

	if (protection < 0 || mprotect(page, page_size, protection | PROT_WRITE) != 0)
		return false;
	*(volatile PGFunction *) entry = target;
	if (mprotect(page, page_size, protection) != 0)
		elog(LOG, "walnotify could not make the table of built-in functions read-only again: %m");
	return true;
}

#else

static bool
redirect(Oid function, PGFunction target)
{
	errno = ENOSYS;
	return false;
}

#endif

void
builtins_redirect(void)
{
	builtins_redirected = redirect(F_EMIT_TEXT, emit_after_pending) &&
						  redirect(F_EMIT_BYTEA, emit_after_pending) &&
						  redirect(F_PG_NOTIFY, capture_pg_notify);
	if (!builtins_redirected)
		ereport(
			WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("walnotify could not redirect the built-in pg_notify(): %m"),
			errdetail(
				"A call that skips the planner, as in a CHECK constraint, will not be captured."),
			errhint(
				"Run the server on Linux, and let it read /proc/self/maps and call mprotect()."));
}

bool
builtin_is_redirected(Oid function)
{
	return builtins_redirected &&
		   (function == F_PG_NOTIFY || function == F_EMIT_TEXT || function == F_EMIT_BYTEA);
}
