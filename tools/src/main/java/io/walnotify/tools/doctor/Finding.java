package io.walnotify.tools.doctor;

import java.util.List;

/**
 * Something that is wrong with a server.
 *
 * @param check a stable name, for scripts
 * @param problem the cause and its consequence, safe on a terminal
 */
public record Finding(Level level, String check, String problem, List<Step> fix) {
    /** The most serious comes first. */
    public enum Level {
        /** Notifications cannot be read, or have been lost. */
        FAILURE,
        /** They flow, but something puts them or the server at risk. */
        WARNING,
        /** The role may not see what the check needs, or the server has refused its query. */
        SKIPPED
    }

    static Finding failure(String check, String problem, Step... fix) {
        return new Finding(Level.FAILURE, check, problem, List.of(fix));
    }

    static Finding warning(String check, String problem, Step... fix) {
        return new Finding(Level.WARNING, check, problem, List.of(fix));
    }

    static Finding skipped(String check, String unseen, ServerState server, String grant) {
        String role = Quoting.identifier(server.url().user());
        return new Finding(
                Level.SKIPPED,
                check,
                "Role " + role + " cannot see " + unseen + ". Run doctor as a role that can, or let this one.",
                List.of(Step.sql("GRANT " + grant + " TO " + role).onThePrimary()));
    }

    Finding failingIf(boolean condition) {
        return condition ? new Finding(Level.FAILURE, check, problem, fix) : this;
    }
}
