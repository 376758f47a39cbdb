package io.walnotify.hub.keeper;

import static io.walnotify.hub.keeper.SubscriptionSchema.encode;

import io.walnotify.hub.keeper.PlaceStore.Row;
import io.walnotify.hub.keeper.PlaceStore.Stored;
import io.walnotify.hub.named.SubscriptionName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Passes many rows to one statement, as an array for each column. Each piece of SQL has a method that gives its parameters. */
final class GivenRows {
    static final String NAMES = "unnest(?::oid[], ?::text[]) AS given (role, name)";
    static final String HOLDERS =
            "unnest(?::oid[], ?::text[], ?::bigint[], ?::bigint[], ?::bigint[]) AS given (role, name, holder, contested, taken)";
    static final String PLACES =
            "unnest(?::oid[], ?::text[], ?::text[], ?::text[]) AS given (role, name, channel, place)";

    private static final int ROWS_IN_A_STATEMENT = 5000;

    private GivenRows() {}

    static Object[] ofNames(Collection<SubscriptionName> names) {
        return new Object[] {roles(names), texts(names)};
    }

    static Object[] ofHolders(List<Map.Entry<SubscriptionName, Row>> rows) {
        List<SubscriptionName> names = rows.stream().map(Map.Entry::getKey).toList();
        return new Object[] {
            roles(names),
            texts(names),
            rows.stream().mapToLong(row -> row.getValue().holder()).toArray(),
            rows.stream().mapToLong(row -> row.getValue().contested()).toArray(),
            rows.stream().mapToLong(row -> row.getValue().taken()).toArray()
        };
    }

    static Object[] ofPlaces(List<Stored> rows) {
        List<SubscriptionName> names = rows.stream().map(Stored::name).toList();
        return new Object[] {
            roles(names),
            texts(names),
            rows.stream().map(row -> encode(row.channel())).toArray(String[]::new),
            rows.stream().map(Stored::place).toArray(String[]::new)
        };
    }

    static <T> List<List<T>> inParts(List<T> rows) {
        return IntStream.iterate(0, start -> start < rows.size(), start -> start + ROWS_IN_A_STATEMENT)
                .mapToObj(start -> rows.subList(start, Math.min(rows.size(), start + ROWS_IN_A_STATEMENT)))
                .toList();
    }

    private static long[] roles(Collection<SubscriptionName> names) {
        return names.stream().mapToLong(SubscriptionName::role).toArray();
    }

    private static String[] texts(Collection<SubscriptionName> names) {
        return names.stream().map(name -> encode(name.name())).toArray(String[]::new);
    }
}
