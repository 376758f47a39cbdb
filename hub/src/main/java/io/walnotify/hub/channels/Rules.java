package io.walnotify.hub.channels;

import io.walnotify.reader.RuleTable;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who may hear which channels of a database, as that was at one moment. Roles go by their OIDs. Any thread may use it. */
public final class Rules {
    private static final AtomicLong COUNT = new AtomicLong();

    public static final Rules NONE = new Rules(RuleTable.EMPTY, null);

    private static final int MOST_REMEMBERED = 4096;

    /** A pattern, and the grantees that it has been granted to. */
    private record Grant(ChannelPattern pattern, Set<String> grantees) {}

    private record Comparison(long before, long role) {}

    private final long number = COUNT.incrementAndGet();
    private final RuleTable table;
    private final @Nullable String doubt;
    private final List<ChannelPattern> protections;
    private final List<Grant> grants;
    private final PatternIndex<ChannelPattern> protectionIndex = new PatternIndex<>();
    private final PatternIndex<Grant> grantIndex = new PatternIndex<>();

    /** For the channels that were asked about lately, their grantees, or nothing if they are open. */
    private final Map<String, Optional<Set<String>>> verdicts = new ConcurrentHashMap<>();

    private final Map<Comparison, List<ChannelPattern>> losses = new ConcurrentHashMap<>();

    private Rules(RuleTable table, @Nullable String doubt) {
        this.table = table;
        this.doubt = doubt;
        protections = table.protections().stream().map(ChannelPattern::new).toList();
        grants = table.grants().entrySet().stream()
                .map(grant -> new Grant(new ChannelPattern(grant.getKey()), grant.getValue()))
                .toList();
        protections.forEach(pattern -> protectionIndex.put(pattern, pattern));
        grants.forEach(grant -> grantIndex.put(grant.pattern(), grant));
    }

    /** These, unless the table has others. */
    public Rules updatedTo(RuleTable now) {
        return now.protections().isEmpty() ? NONE : doubt == null && now.equals(table) ? this : new Rules(now, null);
    }

    /** For when it is not known who has a grant. {@code cause} is whole sentences. */
    public Rules withoutGrants(String cause) {
        return doubt != null || isEmpty() ? this : closed(table.protections(), cause);
    }

    /** For when it is not even known which channels are protected. */
    public static Rules unknown(String cause) {
        return closed(Set.of("*"), cause);
    }

    private static Rules closed(Set<String> protections, String cause) {
        return new Rules(new RuleTable(protections, Map.of(), Map.of(), Set.of()), cause);
    }

    /** Whether every role may hear everything. */
    public boolean isEmpty() {
        return protections.isEmpty();
    }

    /** Why channels are closed that may well be open, if they are. */
    public Optional<String> doubt() {
        return Optional.ofNullable(doubt);
    }

    public boolean allows(long role, String channel) {
        if (isOpenTo(role)) {
            return true;
        }
        if (verdicts.size() > MOST_REMEMBERED) {
            verdicts.clear();
        }
        Optional<Set<String>> grantees = verdicts.computeIfAbsent(channel, this::granteesOf);
        return grantees.isEmpty() || isAmong(role, grantees.get());
    }

    private Optional<Set<String>> granteesOf(String channel) {
        return protectionIndex.matching(channel).isEmpty()
                ? Optional.empty()
                : Optional.of(grantIndex.matching(channel).stream()
                        .flatMap(grant -> grant.grantees().stream())
                        .collect(Collectors.toSet()));
    }

    /** False if a role is certain to hear none of a pattern's channels, or may miss some only because of a doubt. */
    public boolean allowsSome(long role, ChannelPattern pattern) {
        return isOpenTo(role)
                || protections.stream().noneMatch(each -> doubt == null ? each.covers(pattern) : each.overlaps(pattern))
                || grantsOf(role).anyMatch(pattern::overlaps);
    }

    /** Whether a role may have lost some of a pattern's channels since earlier rules. */
    public boolean takesFrom(long role, ChannelPattern pattern, Rules before) {
        return !isOpenTo(role)
                && losses
                        .computeIfAbsent(new Comparison(before.number, role), first -> lostSince(before, role))
                        .stream()
                        .anyMatch(pattern::overlaps);
    }

    private List<ChannelPattern> lostSince(Rules before, long role) {
        Set<String> kept = grantsOf(role).map(ChannelPattern::text).collect(Collectors.toSet());
        Stream<ChannelPattern> closed = protections.stream()
                .filter(each ->
                        before.isOpenTo(role) || !before.table.protections().contains(each.text()));
        return Stream.concat(closed, before.grantsOf(role))
                .filter(each -> !kept.contains(each.text()))
                .toList();
    }

    private Stream<ChannelPattern> grantsOf(long role) {
        return grants.stream().filter(grant -> isAmong(role, grant.grantees())).map(Grant::pattern);
    }

    private boolean isOpenTo(long role) {
        return isEmpty() || table.superusers().contains(role);
    }

    private boolean isAmong(long role, Set<String> grantees) {
        return !Collections.disjoint(grantees, table.memberships().getOrDefault(role, Set.of()));
    }
}
