package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.HistoryMark;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Slot;
import io.walnotify.schema.ServerModule;

/** Drops a stream's slot, or changes its plugin. */
public final class Slots {
    private Slots() {}

    /**
     * Drops a slot, and with it every notification that has not been read from it.
     *
     * @throws WalNotifyException if there is no such slot, it is in use, or it is not one that walnotify could read */
    public static void drop(DatabaseUrl url, SlotName name) {
        try (ServerConnection server = ServerConnection.connect(url)) {
            requireFree(server, name);
            server.dropSlot(name);
            new SlotClaims(server, name).release();
            new HistoryMark(server, name).drop();
        }
    }

    /**
     * Moves a slot to the module's output plugin, or back to pgoutput, at the place where it stands. A slot cannot be changed or
     * renamed, so it is copied to a second name and back. One of the two exists throughout, and a move that was interrupted is
     * finished by the next. The slot's reader must be stopped meanwhile.
     *
     * @throws WalNotifyException as {@link #drop} does, or if the server refuses the plugin, in which case the slot is unchanged
     */
    public static void move(DatabaseUrl url, SlotName name, boolean toModule) {
        String plugin = toModule ? ServerModule.PLUGIN : "pgoutput";
        SlotName interim = new SlotName(
                "walnotify_moving_" + Integer.toHexString(name.value().hashCode()));
        try (ServerConnection server = ServerConnection.connect(url)) {
            if (server.slot(interim).isPresent()) {
                if (server.slot(name).isEmpty()) {
                    server.copySlot(
                            interim,
                            name,
                            requireNonNull(requireFree(server, interim).plugin()));
                }
                finishMove(server, interim, name);
            }
            Slot slot = requireFree(server, name);
            if (!plugin.equals(slot.plugin())) {
                server.copySlot(name, interim, plugin);
                if (slot.failover()) {
                    server.enableFailover(interim);
                }
                server.dropSlot(name);
                server.copySlot(interim, name, plugin);
                finishMove(server, interim, name);
            }
        }
    }

    /** A copy is never a failover slot. */
    private static void finishMove(ServerConnection server, SlotName interim, SlotName name) {
        if (requireFree(server, interim).failover()) {
            server.enableFailover(name);
        }
        server.dropSlot(interim);
    }

    private static Slot requireFree(ServerConnection server, SlotName name) {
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
                            + " is not walnotify's: it is not a pgoutput or walnotify slot of this database. It was left alone.");
        }
        if (slot.holder() != 0) {
            throw new WalNotifyException(
                    Kind.SLOT,
                    subject + " is in use by process " + slot.holder() + ". Stop its connector or gateway first.");
        }
        return slot;
    }
}
