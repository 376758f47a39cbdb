package io.walnotify.it.faults;

import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;

/** A set of commits, as a vector clock: the id of each writer's latest. */
record VectorClock(List<Integer> latest) {
    static final VectorClock EMPTY = new VectorClock(List.of());

    static VectorClock of(java.sql.Array ids) throws SQLException {
        return new VectorClock(List.of((Integer[]) ids.getArray()));
    }

    boolean contains(Commit commit) {
        return commit.id() <= latestOf(commit.writer());
    }

    VectorClock union(VectorClock other) {
        return new VectorClock(IntStream.range(0, Math.max(latest.size(), other.latest.size()))
                .mapToObj(writer -> Math.max(latestOf(writer), other.latestOf(writer)))
                .toList());
    }

    private int latestOf(int writer) {
        return writer < latest.size() ? latest.get(writer) : 0;
    }
}
