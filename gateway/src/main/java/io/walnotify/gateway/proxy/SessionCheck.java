package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Denial;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.reader.StartTime;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Asks a session's server for what the client's SQL does not show: which server it is, since a host's name can stand for several and a
 * pooler can be pointed elsewhere, and the {@link ListenSettings}, which a role's setting or a function may have given.
 *
 * <p>It asks at the login, and before a LISTEN if the answer may have changed. Behind a pooler, listeners also take turns to ask.
 */
final class SessionCheck {
    private static final String HEX =
            "pg_catalog.encode(pg_catalog.convert_to(pg_catalog.left(coalesce(%s, ''), 256), 'UTF8'), 'hex')";

    /** A pooled backend may have another client's value, so only its default counts. */
    private static final String OWN_VALUE = "pg_catalog.current_setting('%s', true)";

    private static final String DEFAULT_VALUE = "pg_catalog.set_config('%s', NULL, true)";
    private static final String ROLE = ", pg_catalog.to_regrole(pg_catalog.quote_ident(SESSION_USER))::pg_catalog.oid";

    private static final String CLUSTER =
            ", pg_catalog.pg_is_in_recovery(), (pg_catalog.pg_control_system()).system_identifier, "
                    + ServerState.Database.hexOf("pg_catalog.current_database()");
    private static final String UNKNOWN =
            "The gateway cannot tell which server this session has reached. Its role needs EXECUTE on "
                    + "pg_postmaster_start_time(), and with --server on pg_control_system().";

    private static final String OF_POOLED = query(DEFAULT_VALUE, ", " + StartTime.SQL + CLUSTER);
    private static final String OF_OWN = query(OWN_VALUE, ", " + StartTime.SQL);

    /** A session that gives its backend back has no server of its own that a notification could be ahead of. */
    private static final String OF_NONE = query(OWN_VALUE, "");

    private final ConnectionPair connection;
    private final SessionBackend backend;
    private final SessionBackend.@Nullable Pooled pooler;
    private final Listening listening;
    private final BackgroundQueries background;

    private boolean answered = true;
    private boolean settingsMayDiffer;

    /** Whether it has been asked since the client's last Query or Sync, and nothing has run since. */
    private boolean fresh;

    /** Whether a LISTEN has gone out whose check could not come before it. */
    private boolean owed;

    private @Nullable Future<?> timer;
    private boolean due;
    private boolean hasTurn;
    private long mismatchesSeen;

    SessionCheck(ConnectionPair connection, SessionBackend backend, Listening listening, BackgroundQueries background) {
        this.connection = connection;
        this.backend = backend;
        this.pooler = backend.pooler();
        this.listening = listening;
        this.background = background;
    }

    private static String query(String value, String rest) {
        return ListenSettings.NAMES.stream()
                .map(name -> HEX.formatted(value.formatted(name)))
                .collect(Collectors.joining(", ", "SELECT pg_catalog.concat_ws(' ', ", ROLE + rest + ")"));
    }

    void atLogin() {
        ask(found -> listening.adopt(listening.transaction().settings().or(found), Transaction.Scope.DEFAULT));
    }

    /** Notes a statement in which a function could run. */
    void functionMayRun() {
        settingsMayDiffer = pooler == null;
        fresh &= pooler != null;
    }

    boolean isNeededBeforeListen() {
        return !fresh && (settingsMayDiffer || pooler != null || !answered);
    }

    /** {@code idle} is whether the session is between transactions. */
    void beforeListen(boolean idle) {
        fresh = true;
        ask(found -> {
            if (pooler == null) {
                listening.adopt(found, idle ? Transaction.Scope.SESSION : Transaction.Scope.TRANSACTION);
            }
            settingsMayDiffer &= !idle;
        });
    }

    /** For a session that is about to give its backend back. */
    void refresh(Runnable then) {
        ask(
                found -> {
                    if (pooler == null) {
                        listening.adopt(found, Transaction.Scope.SESSION);
                    }
                },
                then);
    }

    boolean isAnswered() {
        return answered;
    }

    /** Throws if a LISTEN is about to go out, and the check before it has failed. */
    void requireAnswered() {
        if (!answered) {
            throw new Denial(Denial.Reason.NOT_READY, "LISTEN is refused. " + UNKNOWN);
        }
    }

    void oweAfterListen() {
        owed = true;
    }

    void requestEnded() {
        fresh = false;
    }

    /** Asks if that is called for. The session must be idle. */
    void whileIdle() {
        if (listening.subscription().channels().isEmpty()) {
            owed = false;
            return;
        }
        if (owed) {
            owed = false;
            ask(this::requireSameSettings, this::requireAnswered);
        } else if (pooler != null && due) {
            due = false;
            hasTurn = pooler.checks().takeTurn();
            if (hasTurn || mismatchesSeen != pooler.checks().mismatches()) {
                ask(found -> {});
            }
        }
        if (pooler != null && timer == null && !due) {
            timer = connection.later().after(PoolerChecks.INTERVAL, () -> {
                timer = null;
                due = true;
            });
        }
    }

    private void requireSameSettings(ListenSettings found) {
        for (String name : List.of(ListenSettings.SINCE, ListenSettings.MATCH, ListenSettings.SUBSCRIPTION)) {
            if (pooler == null
                    && !found.valueOf(name)
                            .equals(listening.transaction().settings().valueOf(name))) {
                throw Denial.cannotResume("a function has set " + name
                        + " in the same request as a LISTEN, which has not gone by it. Send the LISTEN by itself.");
            }
        }
    }

    private void ask(Consumer<ListenSettings> onAnswer) {
        ask(onAnswer, () -> {});
    }

    private void ask(Consumer<ListenSettings> onAnswer, Runnable then) {
        mismatchesSeen = pooler == null ? 0 : pooler.checks().mismatches();
        background.run(
                List.of(pooler != null ? OF_POOLED : backend instanceof SessionBackend.Own ? OF_OWN : OF_NONE),
                result -> {
                    endTurn();
                    answered = result.isPresent();
                    result.map(rows -> List.of(rows.get(0).split(" ", -1))).ifPresent(fields -> {
                        int settings = ListenSettings.NAMES.size();
                        listening
                                .subscription()
                                .admission()
                                .connectedTo(
                                        showsAllOf(fields.subList(settings + 1, fields.size())),
                                        Long.parseLong(fields.get(settings)));
                        onAnswer.accept(
                                ListenSettings.of(name -> text(fields.get(ListenSettings.NAMES.indexOf(name)))));
                    });
                    if (pooler != null && listening.subscription().admission().isOnOtherServer()) {
                        pooler.checks().countMismatch();
                    }
                    then.run();
                });
        if (pooler == null) {
            background.limitWait();
        }
    }

    /** Tests the feed's server. Behind a pooler its primary will do too, since that shows every transaction first. */
    private Predicate<ServerIdentity> showsAllOf(List<String> fields) {
        if (fields.isEmpty()) {
            return feed -> true;
        }
        Instant startTime = StartTime.parse(fields.get(0));
        if (pooler == null) {
            return feed -> feed.startTime().equals(startTime);
        }
        boolean anyServer = fields.get(1).equals("f") || backend instanceof SessionBackend.None;
        long systemId = Long.parseLong(fields.get(2));
        boolean sameDatabase = text(fields.get(3)).equals(pooler.database());
        return feed -> sameDatabase
                && feed.systemId() == systemId
                && (anyServer || feed.startTime().equals(startTime));
    }

    private static String text(String hex) {
        return new String(HexFormat.of().parseHex(hex), UTF_8);
    }

    private void endTurn() {
        if (hasTurn) {
            requireNonNull(pooler).checks().endTurn();
        }
        hasTurn = false;
    }

    /** For when the session has no server connection any more. */
    void end() {
        endTurn();
        if (timer != null) {
            timer.cancel(false);
        }
    }
}
