/*-------------------------------------------------------------------------
 *
 * walnotify.h
 *	  What the files of the module share.
 *
 *-------------------------------------------------------------------------
 */
#ifndef WALNOTIFY_H
#define WALNOTIFY_H

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/fmgroids.h"

#if PG_VERSION_NUM >= 170000
#define F_EMIT_TEXT F_PG_LOGICAL_EMIT_MESSAGE_BOOL_TEXT_TEXT_BOOL
#define F_EMIT_BYTEA F_PG_LOGICAL_EMIT_MESSAGE_BOOL_TEXT_BYTEA_BOOL
#else
#define F_EMIT_TEXT F_PG_LOGICAL_EMIT_MESSAGE_BOOL_TEXT_TEXT
#define F_EMIT_BYTEA F_PG_LOGICAL_EMIT_MESSAGE_BOOL_TEXT_BYTEA
#endif

/* The formats of a notify-data record, which docs/formats.md describes, and its flags */
#define RECORD_SIGNAL 1
#define RECORD_EVENT 2
#define RECORD_HAS_KEY 0x01
#define RECORD_COPY 0x02
#define RECORD_GAP 0x04

/* The longest payload in bytes: as in async.c, which does not export it, and for a record */
#define STOCK_PAYLOAD_LIMIT (BLCKSZ - NAMEDATALEN - 128 - 1)
#define RECORD_PAYLOAD_LIMIT 1000000

/* Values of walnotify.capture */
typedef enum CaptureMode
{
	CAPTURE_OFF,
	CAPTURE_BOTH,
	CAPTURE_WAL
} CaptureMode;

/* record.c */
extern void record_begin(StringInfo record, int format, int flags, int32 pid);
extern bool record_append(StringInfo record, const char *str);
extern void record_write(const char *data, int len, bool transactional);
extern bool may_execute(Oid role, Oid function);
extern void check_may_execute(Oid function);
extern void call_installed(const char *signature, const NullableDatum *args, int nargs,
						   Oid collation);

/* pending.c */
extern void pending_init(void);
extern void pending_add(StringInfo record);
extern void pending_add_long(StringInfo record);
extern void pending_write(void);

/* builtins.c */
extern bool builtins_redirected;
extern void builtins_redirect(void);
extern bool builtin_is_redirected(Oid function);

/* capture.c */
extern int capture_mode;
extern int max_payload_size;
extern void capture_init(void);
extern Oid capture_function(void);
extern bool capture_is_possible(void);
extern bool capture_notification(const char *channel, const char *payload);
extern Datum capture_pg_notify(PG_FUNCTION_ARGS);

/* rules.c */
extern void rules_check_listen(const char *channel);

/* statement.c */
extern bool warn_on_listen;
extern void statement_init(void);

/* function.c */
extern void function_init(void);

#endif /* WALNOTIFY_H */
