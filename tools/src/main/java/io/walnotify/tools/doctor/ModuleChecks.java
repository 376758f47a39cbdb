package io.walnotify.tools.doctor;

import io.walnotify.WalNotifyException;
import io.walnotify.schema.ServerModule;
import java.sql.SQLException;

/** The steps that set the optional module up. They are checked only where one of them has been taken. */
record ModuleChecks(ServerState server, Catalog catalog, Findings report) {
    private static final String PLUGIN_LIBRARIES = "output_plugin_libraries";

    void run() {
        ServerModule module = catalog.run(ServerModule::read);
        boolean slotsUseIt = server.slots().stream().anyMatch(slot -> ServerModule.PLUGIN.equals(slot.plugin()));
        if (!module.offersPlugin() && !slotsUseIt && module.captureModes().isEmpty()) {
            return;
        }
        if (!module.preloaded()) {
            library(module, slotsUseIt);
        }
        installation(module);
        // Only some roles can see the setting, and only recent minor versions have it.
        String allowed = server.settings().get(PLUGIN_LIBRARIES);
        if (allowed != null && !allowed.matches("(?s)(.*,)?\\s*\"?walnotify\"?\\s*(,.*)?")) {
            report.accept(Finding.warning(
                            "module-plugin",
                            PLUGIN_LIBRARIES + " lacks walnotify, so no slot here can use the module's plugin.",
                            addTo(PLUGIN_LIBRARIES),
                            Step.RELOAD)
                    .failingIf(slotsUseIt && !server.standby()));
        } else if (module.preloaded()) {
            server.slots().stream()
                    .filter(slot -> !slot.temporary() && !server.isSyncedCopy(slot) && "pgoutput".equals(slot.plugin()))
                    .forEach(this::reportPgoutput);
        }
    }

    private void library(ServerModule module, boolean slotsUseIt) {
        Step preload = addTo("shared_preload_libraries");
        if (module.installed() ? canLoadLibrary() : !slotsUseIt) {
            report.accept(Finding.warning(
                    "module-preload",
                    "shared_preload_libraries lacks walnotify, so nothing is captured "
                            + (server.standby() ? "once this standby is promoted." : "here."),
                    Step.manual("The library must be installed first, or the server will not start."),
                    preload,
                    Step.RESTART));
            return;
        }
        report.accept(Finding.warning(
                        "module-library",
                        server.standby()
                                ? "This standby has not loaded the library walnotify. If it takes over without it, walnotify.notify() and the slots with the module's plugin fail."
                                : "This server has not loaded the library walnotify, without which walnotify.notify() and the slots with the module's plugin fail.",
                        Step.manual("Run 'make install' in extension/ on this server. Then:"),
                        preload,
                        Step.RESTART)
                .failingIf(module.installed() && !server.standby()));
    }

    /** This call always fails, and the error says whether it got as far as the library. Only a superuser can write C functions. */
    private boolean canLoadLibrary() {
        if (!catalog.isTrue(
                "EXISTS (SELECT FROM pg_proc WHERE oid = to_regprocedure('walnotify_module.pg_notify(text, text)') AND probin = 'walnotify')")) {
            return false;
        }
        try {
            return catalog.isTrue("walnotify_module.pg_notify(''::text, ''::text) IS NULL");
        } catch (WalNotifyException e) {
            return e.getCause() instanceof SQLException cause && !"58P01".equals(cause.getSQLState());
        }
    }

    private void installation(ServerModule module) {
        if (!module.installed() || !module.notifyInC()) {
            report.accept(Finding.warning(
                    "module-install",
                    module.installed()
                            ? "walnotify.notify() is not the module's, and so is slower."
                            : "This database is not set up for the module, so nothing is captured in it.",
                    Step.manual("Log in as a superuser.").onThePrimary(),
                    Step.walnotify(
                                    "install --module",
                                    server.standby()
                                            ? "PRIMARY_URL"
                                            : server.url().withoutLogin())
                            .onThePrimary()));
        } else if (module.captureModes().isEmpty() && !server.standby()) {
            report.accept(Finding.warning(
                    "module-capture",
                    "walnotify.capture is off, so NOTIFY and pg_notify() do not reach the WAL.",
                    Step.manual("This applies to new sessions. Stop any relay, which would copy them a second time."),
                    Step.sql("ALTER DATABASE " + Quoting.identifier(server.url().database())
                            + " SET walnotify.capture = 'both'")));
        }
    }

    private void reportPgoutput(SlotState slot) {
        report.accept(Finding.warning(
                "module-slot",
                slot.subject() + " uses pgoutput, so a bulk write holds up its notifications.",
                Step.manual("Only if it is walnotify's: stop its connector or gateway, run this, and start it again."),
                Step.walnotify(
                        "move-slot " + slot.name() + " --plugin walnotify",
                        server.url().withoutLogin())));
    }

    /** Each name in such a list needs quotes of its own, and not every role can see the present ones. */
    private static Step addTo(String setting) {
        return new Step(
                Step.Action.SQL,
                false,
                ("SELECT 'ALTER SYSTEM SET %1$s = ' || string_agg(quote_literal(btrim(name, ' \"')), ', ') "
                                + "FROM unnest(string_to_array(current_setting('%1$s'), ',') || '{walnotify}') AS name \\gexec")
                        .formatted(setting));
    }
}
