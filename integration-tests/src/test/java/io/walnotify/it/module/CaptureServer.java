package io.walnotify.it.module;

import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.util.Map;

/** The server that the tests of capture share. It loads pg_stat_statements first, so that the module has to chain to it. */
final class CaptureServer {
    /** The classes that use the server take turns, since a new slot waits for every open write in the cluster. */
    static final String LOCK = "CaptureServer";

    static final Postgres PRIMARY =
            Shared.primaryWithModule(Map.of("shared_preload_libraries", "pg_stat_statements, walnotify"));

    private CaptureServer() {}
}
