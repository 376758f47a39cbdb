package io.walnotify.gateway.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.reader.NotifyData;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A session's backend. It knows just the statements that the simulated clients and the gateway send. */
final class ServerSession implements Consumer<Commit.Note> {
    private static final Pattern NOTIFY = Pattern.compile("NOTIFY (\\w+), '(.*)'");
    private static final Pattern FORWARDED =
            Pattern.compile("CALL walnotify_forward.notify_statement\\('(\\w+)', '(.*)'\\)");
    private static final Pattern FORWARDED_VIA_WAL =
            Pattern.compile("DO .*decode\\('(\\w+)', 'hex'\\), 'UTF8'\\), '(.*)', NULL, NULL.*");
    private static final Pattern VIA_WAL = Pattern.compile("CALL walnotify.notify_statement\\('(\\w+)', '(.*)'\\)");
    private static final Pattern SET = Pattern.compile("(?:RE)?SET (\\S+)(?: = '(.*)')?");

    final Socket socket = new Socket();
    private final Cluster cluster;
    private final Server server;
    private final int pid;
    private final long role;
    private final int incarnation;
    private final Set<String> channels = new LinkedHashSet<>();
    private final List<Runnable> onCommit = new ArrayList<>();
    private final List<Cluster.Sent> notifications = new ArrayList<>();
    private final List<Commit.Note> undelivered = new ArrayList<>();
    private final Map<String, String> settings = new HashMap<>();
    private boolean locked;
    private boolean reportedStandby;
    private char status = 'I';
    private String prepared = "";

    ServerSession(Cluster cluster, Server server, int pid, long role) {
        this.role = role;
        this.cluster = cluster;
        this.server = server;
        this.pid = pid;
        incarnation = server.incarnation;
        reportedStandby = server.standby;
        server.listeners.put(this, channels);
    }

    @Override
    public void accept(Commit.Note note) {
        undelivered.add(note);
    }

    boolean hasLock() {
        return locked && incarnation == server.incarnation;
    }

    /** Answers what the gateway has sent. */
    void step() {
        if (incarnation != server.incarnation || !socket.isOpen()) {
            server.listeners.remove(this);
            socket.close();
            return;
        }
        deliver();
        for (Message request = socket.next(); request != null; request = socket.next()) {
            switch (request.type()) {
                case 'Q' -> {
                    Stream.of(request.read().raw().split("; (?!END)")).allMatch(this::run);
                    ready();
                }
                case 'P' -> {
                    Message.Reader fields = request.read();
                    fields.skipString();
                    prepared = fields.raw();
                    reply('1');
                }
                case 'B' -> reply('2');
                case 'C' -> reply('3');
                case 'E' -> run(prepared);
                case 'S' -> ready();
                default -> {}
            }
        }
        deliver();
    }

    /** False if the statement fails. */
    private boolean run(String sql) {
        String verb = sql.split(" ", 2)[0];
        String channel = sql.substring(verb.length()).strip().replace("\"", "");
        Matcher notify = NOTIFY.matcher(sql);
        Matcher forwarded = (verb.equals("DO") ? FORWARDED_VIA_WAL : FORWARDED).matcher(sql);
        Matcher viaWal = verb.equals("DO") ? forwarded : VIA_WAL.matcher(sql);
        Matcher set = SET.matcher(sql);
        boolean subscribes = sql.startsWith("SELECT subscribe_");
        if (verb.equals("COMMIT") || verb.equals("ROLLBACK")) {
            verb = status == 'E' ? "ROLLBACK" : verb;
            end(verb.equals("COMMIT"));
        } else if (status == 'E'
                || verb.equals("CLOSE")
                || (server.standby && (verb.equals("LISTEN") || subscribes || notify.matches()))) {
            socket.send(Backend.error(
                    "ERROR", status == 'E' ? "25P02" : verb.equals("CLOSE") ? "34000" : "25006", sql, Encoding.UTF8));
            onCommit.clear();
            notifications.clear();
            status = status == 'I' ? 'I' : 'E';
            return false;
        } else if (verb.equals("BEGIN")) {
            status = 'T';
        } else if (verb.equals("LISTEN")) {
            onCommit.add(() -> channels.add(channel));
        } else if (subscribes) {
            onCommit.add(() -> channels.add(sql.substring(sql.length() - 3, sql.length() - 2)));
        } else if (set.matches()) {
            onCommit.add(() -> settings.put(set.group(1), set.group(2)));
        } else if (sql.equals("SELECT since_five_seconds()")) {
            onCommit.add(() -> settings.put(ListenSettings.SINCE, "5s"));
        } else if (sql.equals("SELECT lock()")) {
            locked = true;
        } else if (sql.contains("THEN UNLISTEN *")) {
            onCommit.add(channels::clear);
        } else if (!server.standby && viaWal.matches()) {
            notifications.add(new Cluster.Sent(
                    Commit.Way.WAL, new String(HexFormat.of().parseHex(viaWal.group(1)), UTF_8), viaWal.group(2), pid));
        } else if (verb.equals("DISCARD")) {
            channels.clear();
            settings.clear();
            locked = false;
        } else if (verb.equals("UNLISTEN")) {
            onCommit.add(() -> channels.removeIf(each -> channel.equals("*") || each.equals(channel)));
        } else if (notify.matches()) {
            notifications.add(new Cluster.Sent(Commit.Way.STOCK, notify.group(1), notify.group(2), pid));
        } else if (forwarded.matches()) {
            String name = new String(HexFormat.of().parseHex(forwarded.group(1)), UTF_8);
            byte[] record = new NotifyData(pid, name, forwarded.group(2), null, Map.of(), true, false).encode();
            socket.send(Message.of('N')
                    .raw("CWN001")
                    .raw((verb.equals("DO") ? "Mw" : "Ms") + HexFormat.of().formatHex(record))
                    .int8(0)
                    .build());

        } else if (verb.equals("SELECT")) {
            rowsOf(sql)
                    .forEach(row -> socket.send(Message.of('D')
                            .int16(1)
                            .int32(row.length())
                            .bytes(row.getBytes(UTF_8))
                            .build()));
        }
        socket.send(Backend.commandComplete(verb.equals("DISCARD") ? sql : verb));
        return true;
    }

    private List<String> rowsOf(String sql) {
        if (sql.contains("pg_listening_channels")) {
            return locked && sql.contains("pg_locks")
                    ? List.of("1")
                    : channels.stream().map(ServerSession::hex).toList();
        }
        if (!sql.contains("concat_ws")) {
            return List.of("1");
        }
        String started = " "
                + BigDecimal.valueOf(ChronoUnit.MICROS.between(Instant.EPOCH, server.startTime), 6)
                        .toPlainString();
        String values = ListenSettings.NAMES.stream()
                        .map(name -> hex(settings.get(name)) + " ")
                        .collect(Collectors.joining())
                + role;
        return List.of(
                sql.contains("pg_control_system")
                        ? " ".repeat(ListenSettings.NAMES.size()) + role + started + (server.standby ? " t " : " f ")
                                + (cluster.poolerLeadsElsewhere ? 8 : Server.SYSTEM_ID) + " " + hex("app")
                        : sql.contains("pg_postmaster_start_time") ? values + started : values);
    }

    private static String hex(String text) {
        return text == null ? "" : HexFormat.of().formatHex(text.getBytes(UTF_8));
    }

    private void end(boolean commits) {
        if (commits) {
            onCommit.forEach(Runnable::run);
            if (!notifications.isEmpty()) {
                cluster.commit(List.copyOf(notifications));
            }
        }
        onCommit.clear();
        notifications.clear();
        status = 'I';
    }

    private void ready() {
        if (status == 'I') {
            end(true);
        }
        deliver();
        if (reportedStandby && !server.standby) {
            reportedStandby = false;
            socket.send(Backend.parameterStatus("in_hot_standby", "off"));
        }
        socket.send(Message.of('Z').int8(status).build());
    }

    private void deliver() {
        while (status == 'I' && !undelivered.isEmpty()) {
            Commit.Note note = undelivered.remove(0);
            if (channels.contains(note.channel())) {
                socket.send(Message.of('A')
                        .int32(note.pid())
                        .raw(note.channel())
                        .raw(note.payload())
                        .build());
            }
        }
    }

    private void reply(char type) {
        socket.send(Message.of(type).build());
    }
}
