package io.walnotify.cli;

import io.walnotify.SlotName;
import io.walnotify.replay.Slots;
import io.walnotify.schema.ServerModule;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "move-slot",
        description = {
            "Move a slot to the module's output plugin, or back, with no gap.",
            "Stop its connector or gateway first."
        })
final class MoveSlotCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Parameters(
            paramLabel = "NAME",
            description = "The slot, which is the connector's slot.name or the gateway's --slot.")
    SlotName slot;

    @Option(
            names = "--plugin",
            required = true,
            paramLabel = "walnotify|pgoutput",
            description = "The plugin to move it to.")
    String plugin;

    @Override
    public void run() {
        if (!plugin.matches("walnotify|pgoutput")) {
            throw new ParameterException(spec.commandLine(), "--plugin must be walnotify or pgoutput");
        }
        Slots.move(database.url, slot, plugin.equals(ServerModule.PLUGIN));
        spec.commandLine().getOut().println("Slot " + slot.quoted() + " uses " + plugin);
    }
}
