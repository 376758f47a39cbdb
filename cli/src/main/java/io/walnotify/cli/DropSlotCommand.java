package io.walnotify.cli;

import io.walnotify.SlotName;
import io.walnotify.replay.Slots;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "drop-slot",
        description = {
            "Free the WAL that the slot of a deleted connector or gateway holds.",
            "Notifications not yet read from the slot are lost."
        })
final class DropSlotCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Parameters(
            paramLabel = "NAME",
            description = "The slot, which is the connector's slot.name or the gateway's --slot.")
    SlotName slot;

    @Override
    public void run() {
        Slots.drop(database.url, slot);
        spec.commandLine().getOut().println("Dropped slot " + slot.quoted());
    }
}
