package io.walnotify.gateway.listenonly;

/** Fails one statement of a detached session, which goes on afterwards. */
final class StatementError extends RuntimeException {
    private static final long serialVersionUID = 1;

    final String sqlState;

    StatementError(String sqlState, String message) {
        super(message, null, false, false);
        this.sqlState = sqlState;
    }

    /** {@code what} is a sentence that says what cannot be done. */
    static StatementError needsServer(String what) {
        return new StatementError(
                "0A000", "this gateway is listen-only, and has released this session's server connection. " + what);
    }

    static StatementError unanswerable() {
        return needsServer("It answers what an idle listener sends, such as LISTEN, SELECT 1, SET and a pool's reset. "
                + "Run other statements on another connection.");
    }
}
