/*-------------------------------------------------------------------------
 *
 * walnotify.h
 *	  What the files of the module share.
 *
 *-------------------------------------------------------------------------
 */
#ifndef WALNOTIFY_H
#define WALNOTIFY_H

#include "lib/stringinfo.h"

/* Flags of a notify-data record. docs/formats.md describes format 1. */
#define RECORD_HAS_KEY 0x01
#define RECORD_COPY 0x02
#define RECORD_GAP 0x04

/* Values of walnotify.capture */
typedef enum CaptureMode
{
	CAPTURE_OFF,
	CAPTURE_BOTH,
	CAPTURE_WAL
} CaptureMode;

/* record.c */
extern void record_begin(StringInfo record, int flags, int32 pid);
extern bool record_append(StringInfo record, const char *str);
extern void record_write(StringInfo record, bool transactional);
extern void check_may_execute(Oid function);

/* capture.c */
extern int capture_mode;
extern void capture_init(void);
extern Oid capture_function(void);
extern bool capture_is_possible(void);
extern bool capture_notification(const char *channel, const char *payload);

#endif /* WALNOTIFY_H */
