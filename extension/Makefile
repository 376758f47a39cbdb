# The optional server module. docs/module.md says how to build and install it.

MODULE_big = walnotify
OBJS = builtins.o capture.o function.o init.o notify.o pending.o plugin.o publish.o record.o rules.o statement.o
PGFILEDESC = "walnotify - notifications through the WAL"

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(srcdir)/walnotify.h
