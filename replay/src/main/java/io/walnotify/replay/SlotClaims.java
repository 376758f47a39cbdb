package io.walnotify.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ServerConnection;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows who has made a slot, until its owner has stored a position that says so.
 *
 * <p>A slot has no place for its owner's name, and a standby can write no row. So before the slot is made, an empty physical slot is,
 * whose name has digests of the slot's name and the owner's. After a crash, the slot is the owner's if that is the only claim to it.
 */
record SlotClaims(ServerConnection server, SlotName slot) {
    private static final Logger LOG = LoggerFactory.getLogger(SlotClaims.class);
    private static final String DUPLICATE_OBJECT = "42710";

    /** Throws unless the owner has made the slot. */
    void requireOwner(String owner) {
        if (!server.slotsStartingWith(prefix()).equals(List.of(claimOf(owner)))) {
            throw notOwned(null);
        }
    }

    /** Runs the making of the slot under the owner's claim. */
    void create(String owner, Runnable creation) {
        SlotName claim = claimOf(owner);
        boolean claimed = server.slot(claim).isPresent() || tryClaim(claim);
        try {
            creation.run();
        } catch (RuntimeException e) {
            boolean anothers =
                    e.getCause() instanceof SQLException cause && DUPLICATE_OBJECT.equals(cause.getSQLState());
            // If only the answer was lost, the slot is there and needs the claim.
            if (claimed && (anothers || server.slot(slot).isEmpty())) {
                server.dropSlot(claim);
            }
            throw anothers ? notOwned(e) : e;
        }
    }

    /** Without a claim the slot works all the same, and only a crash in its first moments needs an operator. */
    private boolean tryClaim(SlotName claim) {
        try {
            if (server.freeSlots() < 2) {
                return false;
            }
            server.createEmptySlot(claim);
            return true;
        } catch (WalNotifyException e) {
            if (e.kind() == Kind.UNAVAILABLE) {
                throw e;
            }
            LOG.info("Slot {} is made without a claim. {}", slot.quoted(), e.getMessage());
            return false;
        }
    }

    /** Drops every claim to the slot. */
    void release() {
        server.slotsStartingWith(prefix()).forEach(server::dropSlot);
    }

    private WalNotifyException notOwned(@Nullable Throwable cause) {
        return new WalNotifyException(
                Kind.SLOT,
                "Slot " + slot.quoted() + " on " + server.url()
                        + " exists, and nothing shows that it is this reader's. "
                        + "To read it would discard for good what another reader, such as Debezium or a second connector, has yet "
                        + "to read. Choose another slot.name, or set slot.adopt=true if no other reader needs this slot.",
                cause);
    }

    private SlotName prefix() {
        return new SlotName("walnotify_claim_" + digest(slot.value()) + '_');
    }

    private SlotName claimOf(String owner) {
        return new SlotName(prefix() + digest(owner));
    }

    private static String digest(String name) {
        return HexFormat.of()
                .toHexDigits(UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).getLeastSignificantBits());
    }
}
