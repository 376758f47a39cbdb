package io.walnotify.it.faults;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables in which writers record what they send. The records commit and roll back with the notifications. */
final class Ledger {
    static final String VISIBLE_COMMITS = "ARRAY(SELECT latest FROM writers ORDER BY id)";

    private Ledger() {}

    static void create(Database database, int writers) {
        database.execute("""
                CREATE TABLE writers AS SELECT id, 0 AS latest FROM generate_series(0, %d) AS id;
                CREATE TABLE commits (id int, writer int, saw int[]);
                CREATE TABLE sent (id int, first int, channels text[]);

                CREATE PROCEDURE send(id int, first int, channels text[]) LANGUAGE plpgsql AS $$
                BEGIN
                    INSERT INTO sent VALUES (id, first, channels);
                    FOR i IN 1 .. cardinality(channels) LOOP
                        IF current_setting('walnotify.capture', true) IS DISTINCT FROM 'wal' THEN
                            PERFORM walnotify.notify(channels[i], id || ':' || first + i - 1);
                        ELSIF i %% 2 = 0 THEN
                            PERFORM pg_notify(channels[i], id || ':' || first + i - 1);
                        ELSE
                            EXECUTE format('NOTIFY %%I, %%L', channels[i], id || ':' || first + i - 1);
                        END IF;
                        IF current_setting('faults.stock', true) = 'on' THEN
                            PERFORM pg_notify('stock_' || channels[i], id || ':' || first + i - 1);
                        END IF;
                    END LOOP;
                END $$;

                CREATE PROCEDURE record_commit(id int, writer int) LANGUAGE sql AS $$
                    INSERT INTO commits VALUES (id, writer, %s);
                    UPDATE writers SET latest = record_commit.id WHERE writers.id = writer;
                $$""".formatted(writers - 1, VISIBLE_COMMITS));
    }

    static long count(Database database) {
        return Long.parseLong(database.query("SELECT coalesce(sum(cardinality(channels)), 0) FROM sent"));
    }

    /** The ids of the transactions that a server shows. */
    static Set<Integer> ids(Database database) {
        return Stream.of(database.query("SELECT string_agg(id::text, ',') FROM commits")
                        .split(","))
                .map(Integer::valueOf)
                .collect(Collectors.toSet());
    }

    static VectorClock visible(Database database) {
        return new VectorClock(Stream.of(database.query("SELECT array_to_string(" + VISIBLE_COMMITS + ", ',')")
                        .split(","))
                .map(Integer::valueOf)
                .toList());
    }

    static List<Commit> read(Database database) throws SQLException {
        Map<Integer, Commit> commits = new LinkedHashMap<>();
        try (Client client = database.connect();
                Statement statement = client.connection().createStatement();
                ResultSet rows = statement.executeQuery(
                        "SELECT id, writer, saw, first, channels FROM commits JOIN sent USING (id) ORDER BY id, first")) {
            while (rows.next()) {
                int id = rows.getInt("id");
                commits.putIfAbsent(
                        id,
                        new Commit(id, rows.getInt("writer"), VectorClock.of(rows.getArray("saw")), new ArrayList<>()));
                int number = rows.getInt("first");
                Array channels = rows.getArray("channels");
                for (String channel : (String[]) channels.getArray()) {
                    commits.get(id).notes().add(new Note(id, number++, channel.intern()));
                }
            }
        }
        return List.copyOf(commits.values());
    }
}
