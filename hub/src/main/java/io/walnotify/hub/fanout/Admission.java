package io.walnotify.hub.fanout;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Resume;
import io.walnotify.hub.named.SubscriptionName;
import io.walnotify.hub.topology.ServerIdentity;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a subscription may take channels. Every way to listen passes here. It has to wait until the sources carry the
 * channels, and until the point from which it resumes has been found.
 */
public final class Admission {
    /**
     * Channels that are asked for under the same settings.
     *
     * @param onGap for a named subscription
     */
    public record Request(List<String> channels, Resume resume, Hearing hearing, OnGap onGap) {}

    /** What to do with the requests. */
    public sealed interface Verdict {
        Verdict SERVE = new Serve();

        /** The channels may be committed. */
        record Serve() implements Verdict {}

        /** Ask again after this long, or when {@code sooner} completes. {@code cause} is whole sentences. */
        record Wait(Duration length, @Nullable CompletableFuture<?> sooner, String cause) implements Verdict {}

        /** The channels must not be committed. */
        record Refuse(Denial denial) implements Verdict {}
    }

    private static final String OTHER_SERVER =
            "This connection has reached another server than the gateway's feed, so it could hear "
                    + "ahead of its data. Connect again, or give the gateway one server's own address in --db. "
                    + "With --server, connections must reach that server or its primary.";

    /** A feed that outlives its server's restart may have yet to reconnect. */
    private static final Duration RECONNECT_TIMEOUT = Duration.ofSeconds(10);

    final AdmittedPatterns patterns;
    final Starts starts;

    /** Null unless a LISTEN has asked for a name. */
    @Nullable
    NamedSubscription named;

    private final Hub hub;
    private final Access access;
    private final Reader reader;
    private final Gaps gaps;
    private final Set<String> channels;
    private final Patience patience;

    /** Says whether the listener's server shows all that the hub's does. */
    private Predicate<ServerIdentity> followsHub = server -> true;

    /** What the waiting requests have asked for and not yet used. */
    private @Nullable CompletableFuture<?> wanted;

    private Availability.@Nullable Outage awaitedOutage;

    /** {@code channels} are those that the subscription listens to. */
    Admission(Hub hub, Access access, Reader reader, Gaps gaps, Set<String> channels) {
        this.hub = hub;
        this.access = access;
        this.reader = reader;
        this.gaps = gaps;
        this.channels = channels;
        patterns = new AdmittedPatterns(hub);
        patience = new Patience(hub.clocks);
        starts = new Starts(hub, patience, gaps);
    }

    /** {@code role} is the OID of the role that has logged in there. */
    public void connectedTo(Predicate<ServerIdentity> showsAllOf, long role) {
        followsHub = showsAllOf;
        access.setRole(role);
    }

    /** Throws unless the role may hear a channel, which has reached it in another way than through the hub. */
    public void requireAllowed(String channel) {
        access.require(List.of(channel));
    }

    /** Takes all that one statement or query string asks for. */
    public Verdict admit(List<Request> requests) {
        hub.noteDemand();
        patience.ask();

        Verdict verdict = Verdict.SERVE;
        try {
            for (var each = requests.iterator(); verdict instanceof Verdict.Serve && each.hasNext(); ) {
                verdict = admit(each.next());
            }
        } catch (Denial denial) {
            verdict = new Verdict.Refuse(new Denial(denial.reason(), "LISTEN is refused. " + denial.getMessage()));
        }
        if (!(verdict instanceof Verdict.Wait)) {
            stopAsking();
        }
        return verdict;
    }

    /** For requests that will not ask again. */
    public void stopAsking() {
        patience.stopAsking();
        awaitedOutage = null;
        wanted = null;
        starts.stopAsking();
        if (named != null) {
            named.stopAsking();
        }
    }

    private Verdict admit(Request request) {
        Availability.Outage outage = hub.availability.outage();
        if ((outage == null) != (awaitedOutage == null)) {
            patience.restart();
        }
        awaitedOutage = outage;
        if (outage != null) {
            return patience.waitUpTo(outage.patience(), null, "The feed is down. " + outage.cause());
        }
        if (!hub.feedsHeldForRules.isEmpty()) {
            return patience.waitUpTo(Availability.LONGEST_WAIT, null, "The rules on channels have not been read.");
        }
        prepareFor(request.hearing());
        if (isOnOtherServer()) {
            return patience.waitUpTo(
                    hub.historyLength().isPresent() ? RECONNECT_TIMEOUT : Availability.SHORT_WAIT, null, OTHER_SERVER);
        }
        access.require(request.channels());
        patterns.admit(request.channels());
        CompletableFuture<?> inForce = wanted == null
                        || (!wanted.isCompletedExceptionally() && (wanted.isDone() || !hub.availability.isQueueHeard()))
                ? hub.want(request.channels())
                : wanted;
        wanted = inForce;
        if (!inForce.isDone()) {
            return patience.waitUpTo(
                    Availability.LONGEST_WAIT,
                    inForce,
                    "The gateway's own LISTEN on the primary has not taken effect on this server. The standby may be behind.");
        }

        Patience.resultOf(inForce);
        Resume resume = request.resume();
        if (!resume.subscription().isEmpty()) {
            // The server has yet to refuse an escape for half a character, which could not be stored.
            if (!Stream.concat(Stream.of(resume.subscription()), request.channels().stream())
                    .allMatch(UTF_8.newEncoder()::canEncode)) {
                throw Denial.cannotResume("The name of its subscription or of a channel has half of a surrogate pair.");
            }
            List<String> added = request.channels().stream()
                    .filter(channel -> !channels.contains(channel) && !channel.equals(Subscription.POSITION_CHANNEL))
                    .distinct()
                    .toList();
            return named(resume.subscription()).admit(added, resume, request.onGap());
        }
        return resume.since().isEmpty() ? Verdict.SERVE : starts.find(resume.since(), request.channels(), OnGap.REFUSE);
    }

    private NamedSubscription named(String name) {
        NamedSubscription known = named == null || named.claim().isReleased() ? null : named;
        if (known != null && !known.claim().name().name().equals(name)) {
            if (known.hasChannels()) {
                throw Denial.cannotResume("A session has one subscription at a time, and this one still listens as "
                        + Printable.quote(known.claim().name().name()) + ".");
            }
            known.claim().release(null);
            known = null;
        }
        named = known == null
                ? new NamedSubscription(
                        hub,
                        new SubscriptionName(access.role(), name),
                        access.roleName(),
                        reader,
                        starts,
                        patience,
                        gaps)
                : known;
        return named;
    }

    /** Whether channels that the server has taken without asking can be served from now on. If not, they are asked for. */
    public boolean admitsAtOnce(Collection<String> channels) {
        if (channels.isEmpty()) {
            return true;
        }
        hub.noteDemand();
        Availability.Outage outage = hub.availability.outage();
        if (outage != null) {
            if (outage.patience().equals(Availability.SHORT_WAIT)) {
                throw new Denial(outage.reason(), "a function's LISTEN cannot be served. " + outage.cause());
            }
            return false;
        }
        patterns.admit(channels);
        return isInForce(channels);
    }

    private boolean isInForce(Collection<String> channels) {
        CompletableFuture<?> inForce = hub.want(channels);
        return inForce.isDone() && !inForce.isCompletedExceptionally();
    }

    /** Has the hub keep what a listener with this hearing needs. */
    void prepareFor(Hearing hearing) {
        if (hearing == Hearing.RESUMABLE) {
            hub.update(state -> state.needsIds = true);
        }
    }

    /** Throws for channels that have been committed without a verdict, as those of a LISTEN that is run by EXECUTE may be. */
    void requireInForce(Collection<String> channels) {
        if (!isInForce(channels) && !hub.availability.copiesSuffice()) {
            throw new Denial(
                    Denial.Reason.FEED_BROKEN,
                    "a LISTEN has committed, and the gateway does not hear its channel on the primary.");
        }
    }

    /** Where the channels start that resume, before a change that has committed is applied. */
    Map<String, Start> startsOf(ChannelDelta delta) {
        Map<String, Start> found = new HashMap<>();
        delta.resumes().forEach((channel, resume) -> {
            boolean goesOn = channels.contains(channel)
                    && !delta.clears()
                    && !delta.removed().contains(channel);
            if (!goesOn && !channel.equals(Subscription.POSITION_CHANNEL)) {
                Optional.ofNullable(startOf(channel, resume)).ifPresent(start -> found.put(channel, start));
            }
        });

        return found;
    }

    /** Does work that may end the listener at a gap, at which a named subscription must not be refused again and again. */
    boolean notingRefusal(BooleanSupplier work) {
        try {
            return work.getAsBoolean();
        } catch (Denial denial) {
            if (denial.reason() == Denial.Reason.CANNOT_RESUME && named != null) {
                named.refuseAll();
            }
            throw denial;
        }
    }

    /** Null if that is with what is new. */
    private @Nullable Start startOf(String channel, Resume resume) {
        if (resume.subscription().isEmpty()) {
            return starts.of(resume.since());
        }
        if (named == null || named.claim().isReleased()) {
            throw Starts.notFound();
        }
        return named.startOf(channel, resume);
    }

    void requireHubsServer() {
        if (isOnOtherServer()) {
            throw new Denial(Denial.Reason.FEED_BROKEN, "listening has to end. " + OTHER_SERVER);
        }
    }

    public boolean isOnOtherServer() {
        ServerIdentity server = hub.availability.server();
        return server != null && !followsHub.test(server);
    }
}
