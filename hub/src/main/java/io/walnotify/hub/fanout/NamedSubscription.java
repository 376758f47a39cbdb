package io.walnotify.hub.fanout;

import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Resume;
import io.walnotify.hub.fanout.Admission.Verdict;
import io.walnotify.hub.history.Place;
import io.walnotify.hub.history.QueuePoint;
import io.walnotify.hub.history.Since;
import io.walnotify.hub.named.Claim;
import io.walnotify.hub.named.Progress;
import io.walnotify.hub.named.Receipts;
import io.walnotify.hub.named.SubscriptionName;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link Subscription} whose channels have their places kept under one name. For its listener's thread.
 *
 * <p>Each of its LISTENs resumes: from the stored place, or else from a new one. That is stored before the LISTEN is served, or a crash
 * would make the channel look new once more.
 */
public final class NamedSubscription {
    private final Hub hub;
    private final Claim claim;
    private final ProgressGauge gauge;
    private final Starts starts;
    private final Patience patience;
    private final Gaps gaps;

    private final Set<String> listened = new HashSet<>(2);

    /** Where the admitted channels start, and those among them that have had no place. */
    private final Map<String, Start> admitted = new HashMap<>(2);

    private final Set<String> begun = new HashSet<>(2);
    private CompletableFuture<?> storing = CompletableFuture.completedFuture(null);
    /** The place that new channels are about to get. */
    private @Nullable Place now;

    /** See {@link Names#restarts}. What was found before one may be in other WAL. */
    private long restarts;

    /** The channels that cannot resume, and those among them of which the client has been sent that. */
    private final Set<String> refused = new HashSet<>(0);

    private final Set<String> told = new HashSet<>(0);
    private boolean toldOfObstacle;
    private boolean answered;
    private @Nullable String obstacle;
    private OnGap onGap = OnGap.REPORT;

    NamedSubscription(
            Hub hub, SubscriptionName name, String role, Reader reader, Starts starts, Patience patience, Gaps gaps) {
        this.hub = hub;
        gauge = new ProgressGauge(hub, reader);
        this.starts = starts;
        this.patience = patience;
        this.gaps = gaps;
        Consumer<Claim> keeper = hub.names.keeper;
        claim = new Claim(name, role, keeper);
        gaps.setSubscription(name.name());
        keeper.accept(claim);
    }

    public Claim claim() {
        return claim;
    }

    /** Whether the session would lose anything with the name. */
    public boolean isInUse() {
        return hasChannels() || patience.isAsking();
    }

    boolean hasChannels() {
        return !listened.isEmpty() || !admitted.isEmpty();
    }

    /** See {@link Admission#admit}. {@code channels} are not listened to yet. */
    Verdict admit(List<String> channels, Resume resume, OnGap onGap) {
        if (!claim.answer().isDone()) {
            return awaitKeeper(claim.answer(), "taken over");
        }
        takeAnswer();
        this.onGap = onGap;
        if (obstacle != null) {
            if (!toldOfObstacle) {
                toldOfObstacle = onGap == OnGap.REPORT;
                gaps.found(Denial.cannotResume("Its place cannot be kept. " + obstacle), onGap);
            }
            return resume.since().isEmpty() ? Verdict.SERVE : starts.find(resume.since(), channels, OnGap.REFUSE);
        }
        if (restarts != hub.names.restarts()) {
            restarts = hub.names.restarts();
            starts.stopAsking();
            starts.transactionEnded();
            channels.stream().filter(begun::contains).forEach(this::forget);
            channels.forEach(admitted::remove);
            now = null;
        }
        Map<String, List<String>> byPlace = new LinkedHashMap<>();
        channels.stream()
                .filter(channel -> !admitted.containsKey(channel))
                .forEach(channel -> byPlace.computeIfAbsent(
                                claim.unusedPlace(channel).orElse(""), first -> new ArrayList<>())
                        .add(channel));
        for (var each : byPlace.entrySet()) {
            Verdict verdict = each.getKey().isEmpty()
                    ? begin(each.getValue(), resume.since(), onGap)
                    : resume(each.getValue(), each.getKey(), onGap, channels);
            if (!(verdict instanceof Verdict.Serve)) {
                return verdict;
            }
        }
        return storing.isDone() ? Verdict.SERVE : awaitKeeper(storing, "stored");
    }

    private Verdict awaitKeeper(CompletableFuture<?> done, String what) {
        return patience.waitUpTo(
                Availability.LONGEST_WAIT,
                done,
                "Subscription " + Printable.quote(claim.name().name()) + " has not been " + what
                        + " yet. Its last connection may not have ended, or the primary may be away.");
    }

    private void takeAnswer() {
        if (!answered) {
            obstacle = Patience.resultOf(claim.answer()) instanceof Claim.Answer.Unkept unkept ? unkept.cause() : null;
            answered = true;
            patience.restart();
        }
    }

    private Verdict resume(List<String> channels, String place, OnGap onGap, List<String> all) {
        try {
            Verdict verdict = starts.find(place, channels, onGap);
            if (verdict instanceof Verdict.Serve) {
                channels.forEach(channel -> admitted.put(channel, starts.of(place)));
            }
            return verdict;
        } catch (Denial denial) {
            if (denial.reason() == Denial.Reason.CANNOT_RESUME && onGap == OnGap.REFUSE) {
                refused.addAll(all);
                gaps.found(denial, OnGap.REFUSE);
            }
            throw denial;
        }
    }

    private Verdict begin(List<String> channels, String since, OnGap onGap) {
        if (claim.size() + channels.size() > Subscription.MAX_CHANNELS) {
            throw new Denial(
                    Denial.Reason.TOO_MANY_SUBSCRIPTIONS,
                    "A subscription may keep the places of " + Subscription.MAX_CHANNELS
                            + " channels, with those that it has not given up by UNLISTEN.");
        }
        if (now == null) {
            now = hub.get(state -> {
                Place end = hub.places.atEnd(state, null);
                return new Place(end.wal() == null ? null : state.boundary(), end.time(), end.queue());
            });
        }
        Place first = now;
        String from = since.isEmpty() ? first.id() : since;
        Verdict verdict = starts.find(from, channels, onGap);
        if (verdict instanceof Verdict.Serve) {
            Start start = starts.of(from);
            for (String channel : channels) {
                admitted.put(channel, start);
                begun.add(channel);
                told.remove(channel);
                storing = claim.begin(channel, placeOf(start, first));
            }
            now = null;
        }
        return verdict;
    }

    /** A start from {@code walnotify.since} lies before the present in the queue too. */
    private static Place placeOf(Start start, Place now) {
        QueuePoint queue = now.queue();
        if (start.since() instanceof Since.WithQueue id) {
            queue = id.queue();
        } else if (start.since() instanceof Since.Ago ago && queue != null) {
            Instant time = Collections.max(List.of(Instant.EPOCH, queue.time().minus(ago.length())));
            queue = new QueuePoint(queue.queue(), time, 0, 0, 0);
        } else if (start.wal() != null) {
            queue = null;
        }
        return new Place(start.wal(), now.time(), queue);
    }

    void stopAsking() {
        now = null;
    }

    /** Where a channel starts whose LISTEN has committed under this name. Null if that is with what is new. */
    @Nullable
    Start startOf(String channel, Resume resume) {
        if (obstacle != null) {
            return resume.since().isEmpty() ? null : starts.of(resume.since());
        }
        Start start = admitted.get(channel);
        if (!resume.subscription().equals(claim.name().name())
                || !answered
                || (start == null && claim.unusedPlace(channel).isPresent())) {
            throw Starts.notFound();
        }
        return start;
    }

    /** Takes what has committed, once the reader has it. Call it under the hub's lock. */
    void committed(HubState state, ChannelDelta delta, Collection<String> dropped) {
        List<String> added = delta.resumes().entrySet().stream()
                .filter(each -> !each.getValue().subscription().isEmpty()
                        && !each.getKey().equals(Subscription.POSITION_CHANNEL))
                .map(Map.Entry::getKey)
                .toList();
        dropped.stream()
                .filter(channel -> listened.contains(channel) && !delta.added().contains(channel))
                .toList()
                .forEach(this::forget);
        if (obstacle != null || !answered) {
            return;
        }
        long sequence = added.isEmpty() ? 0 : state.log.skipNumber();
        for (String channel : added) {
            if (listened.add(channel)) {
                told.remove(channel);
                admitted.remove(channel);
                begun.remove(channel);
                claim.listens(channel, new Progress.Point(sequence, gauge.placeOf(state, channel)));
            }
        }
    }

    private void forget(String channel) {
        listened.remove(channel);
        admitted.remove(channel);
        begun.remove(channel);
        claim.forget(channel);
    }

    /** Notes that the client is sent the error of a LISTEN. If it cannot resume, it reads its state again, so its next LISTEN starts with what is new. */
    public void refusalSent() {
        toldOfObstacle |= obstacle != null;
        refused.forEach(claim::ignorePlace);
        refused.forEach(admitted::remove);
        told.addAll(refused);
        refused.clear();
    }

    /** For a listener that is ended because it cannot resume. One that knows nothing of that error keeps its places. */
    void refuseAll() {
        if (onGap == OnGap.REFUSE && obstacle == null) {
            told.addAll(listened);
            told.addAll(admitted.keySet());
        }
    }

    /** Whether anything depends on how much the client has read. */
    public boolean awaitsReceipt() {
        return hasChannels() || !told.isEmpty();
    }

    /** Gives the name up. A place that was refused stays unless the client has had the error, or it would never learn of the gap. */
    public void release(Receipts receipts, Receipts.Ending ending) {
        if (ending == Receipts.Ending.CLOSED) {
            told.forEach(claim::forget);
        }
        claim.release(receipts.receivedAt(ending));
    }

    /** Undoes the admission of the channels whose LISTEN can no longer commit. */
    void transactionEnded(Predicate<String> mayCommit) {
        if (!patience.isAsking()) {
            begun.stream().filter(mayCommit.negate()).toList().forEach(this::forget);
            admitted.keySet().removeIf(mayCommit.negate());
            refused.clear();
        }
    }

    /** How far it has been handed its channels. Null if that is not known, since a delivery has failed. */
    public @Nullable Progress progress() {
        return gauge.progress(Set.of());
    }

    /** The same, so that another gateway can tell exactly which stock notifications it has had. */
    public @Nullable Progress lastProgress() {
        return gauge.progress(listened);
    }

    /** How many things it keeps, each about as large as a channel. */
    int extraPerChannel() {
        return 8 + 2 * (claim.size() + admitted.size()) + 6 * gauge.lastBehind();
    }
}
