package io.walnotify.it.faults;

import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;

/** A set of commits, as a vector clock: the id of each writer's latest. */
record Frontier(List<Integer> latest) {
    static final Frontier EMPTY = new Frontier(List.of());

    static Frontier of(java.sql.Array ids) throws SQLException {
        return new Frontier(List.of((Integer[]) ids.getArray()));
    }

    boolean contains(Commit commit) {
        return commit.id() <= latestOf(commit.writer());
    }

    Frontier union(Frontier other) {
        return new Frontier(IntStream.range(0, Math.max(latest.size(), other.latest.size()))
                .mapToObj(writer -> Math.max(latestOf(writer), other.latestOf(writer)))
                .toList());
    }

    private int latestOf(int writer) {
        return writer < latest.size() ? latest.get(writer) : 0;
    }
}
