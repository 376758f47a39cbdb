package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Slot;

/** Frees the WAL that a stream's slot holds. */
public final class Slots {
    private Slots() {}

    /**
     * Drops a slot, and with it every notification that has not been read from it.
     *
     * @throws WalNotifyException if there is no such slot, it is in use, or it is not a pgoutput slot of this database
     */
    public static void drop(DatabaseUrl url, SlotName name) {
        try (ServerConnection server = ServerConnection.connect(url)) {
            String subject = "Slot " + name.quoted() + " on " + server.url();
            Slot slot = server.slot(name)
                    .orElseThrow(
                            () -> new WalNotifyException(
                                    Kind.SLOT,
                                    subject
                                            + " does not exist. A slot lives on the server that was decoded; check the name and the host."));
            if (!slot.usable()) {
                throw new WalNotifyException(
                        Kind.SLOT,
                        subject
                                + " is not walnotify's: it is not a pgoutput slot of this database. It was left alone.");
            }
            if (slot.holder() != 0) {
                throw new WalNotifyException(
                        Kind.SLOT,
                        subject + " is in use by process " + slot.holder() + ". Stop or delete its connector first.");
            }
            server.dropSlot(name);
        }
    }
}
