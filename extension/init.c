/*-------------------------------------------------------------------------
 *
 * init.c
 *	  Defines the settings and starts capture, when the library is preloaded.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "walnotify.h"

PG_MODULE_MAGIC;

void _PG_init(void);

static const struct config_enum_entry capture_modes[] = {
	{"off", CAPTURE_OFF, false},
	{"both", CAPTURE_BOTH, false},
	{"wal", CAPTURE_WAL, false},
	{NULL, 0, false},
};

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
	DefineCustomIntVariable(
		"walnotify.max_payload_size",
		"Sets the longest payload of NOTIFY and pg_notify() where walnotify.capture is wal.", NULL,
		&max_payload_size, STOCK_PAYLOAD_LIMIT, STOCK_PAYLOAD_LIMIT, RECORD_PAYLOAD_LIMIT,
		PGC_SUSET, GUC_UNIT_BYTE, NULL, NULL, NULL);
	DefineCustomBoolVariable("walnotify.warn_on_listen",
							 "Warns a LISTEN that will not hear captured notifications.", NULL,
							 &warn_on_listen, true, PGC_USERSET, 0, NULL, NULL, NULL);

	capture_init();
	pending_init();
	builtins_redirect();
	statement_init();
	function_init();
}
