package io.walnotify.tools.doctor;

import io.walnotify.Printable;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts a fix into a platform's terms. None of them takes {@code ALTER SYSTEM}, or keeps what it has set. */
record PlatformFixes(Platform platform, ServerState server) {
    /** The checks whose fixes change how a standby is attached, which a platform does itself. */
    private static final Set<String> TOPOLOGY = Set.of("standby-slot", "slot-sync-dbname");

    Finding adapt(Finding finding) {
        List<Step> fix = finding.level() == Finding.Level.SKIPPED ? null : replacement(finding);
        return new Finding(
                finding.level(),
                finding.check(),
                finding.problem(),
                fix != null ? fix : finding.fix().stream().flatMap(this::adapt).toList());
    }

    /** Null if the fix only needs its steps changed. */
    private @Nullable List<Step> replacement(Finding finding) {
        String check = finding.check();
        if (check.equals("replication-login")
                && finding.fix().stream().anyMatch(step -> step.action() == Step.Action.SQL)) {
            return replicationGrant();
        }
        if (platform == Platform.CLOUDNATIVEPG && check.matches("slot-sync|slot-sync-dbname|failover-order")) {
            return List.of(
                    Step.manual(
                            "In the Cluster, set spec.replicationSlots.highAvailability.synchronizeLogicalDecoding to true, "
                                    + "and hot_standby_feedback and sync_replication_slots to \"on\" under spec.postgresql.parameters."));
        }
        if (platform == Platform.PATRONI && check.equals("standby-slot")) {
            return List.of(patronictl("edit-config --force --set postgresql.use_slots=true"));
        }
        if (platform == Platform.PATRONI && check.equals("synchronous-reader")) {
            return List.of(
                    Step.manual(
                            "In strict synchronous mode, Patroni sets * while it has no synchronous standby. Bring one back, and the reader goes on by itself."));
        }
        if (TOPOLOGY.contains(check)) {
            return List.of(Step.manual(platform.title + " sets up its standbys itself. See docs/platforms.md."));
        }
        if (check.equals("standby-snapshot") && isHosted()) {
            return List.of(Step.manual("Only a superuser can grant that, and " + platform.title
                    + " gives you none. Write to the primary while a reader starts."));
        }
        return null;
    }

    private @Nullable List<Step> replicationGrant() {
        String role = Quoting.identifier(server.url().user());
        return switch (platform) {
            case RDS, AURORA ->
                List.of(
                        Step.manual("As the master user:").onThePrimary(),
                        Step.sql("GRANT rds_replication TO " + role).onThePrimary());
            case NEON ->
                List.of(Step.manual("Use a role that was made in the Neon console, since only those may replicate."));
            case CLOUDNATIVEPG ->
                List.of(Step.manual("In the Cluster, list role " + role
                        + " under spec.managed.roles with login and replication set to true."));
            default -> null;
        };
    }

    private Stream<Step> adapt(Step step) {
        if (step.equals(Step.RELOAD)) {
            return Stream.empty();
        }
        if (step.equals(Step.RESTART)) {
            return Stream.of(
                    switch (platform) {
                        case PATRONI ->
                            patronictl("restart --force --pending " + Quoting.word(server.setting("cluster_name")));
                        case CLOUDNATIVEPG, NEON, CLOUD_SQL ->
                            Step.manual(platform.title + " then restarts the server.");
                        default -> step;
                    });
        }
        return step.change() == null
                ? Stream.of(step)
                : set(step.change().setting(), step.change().value());
    }

    private Stream<Step> set(String setting, String value) {
        boolean walLevel = setting.equals("wal_level");
        String change = setting + " to " + Printable.quote(isHosted() ? inMegabytes(value) : value);
        return switch (platform) {
            case PATRONI -> Stream.of(patronictl("edit-config --force --pg " + Quoting.word(setting + "=" + value)));
            case CLOUDNATIVEPG ->
                Stream.of(Step.manual("In the Cluster's spec.postgresql.parameters, set " + change + "."));
            case RDS, AURORA ->
                Stream.of(Step.manual("In the " + (platform == Platform.RDS ? "DB" : "DB cluster")
                        + " parameter group, set " + (walLevel ? "rds.logical_replication to 1" : change) + "."));
            case AZURE -> Stream.of(Step.manual("Under the server's parameters, set " + change + "."));
            case CLOUD_SQL ->
                Stream.of(Step.manual("In the instance's database flags, set "
                        + (walLevel ? "cloudsql.logical_decoding to on" : change) + "."));
            case NEON ->
                Stream.of(Step.manual(
                        walLevel
                                ? "In the project's settings, enable logical replication."
                                : "Ask Neon's support to set " + change + "."));
        };
    }

    private boolean isHosted() {
        return platform != Platform.PATRONI && platform != Platform.CLOUDNATIVEPG;
    }

    /** The hosted platforms take a number in the setting's own unit. The only size that a fix sets counts megabytes. */
    private static String inMegabytes(String value) {
        return value.matches("\\d+[MG]B")
                ? Long.toString(
                        Long.parseLong(value.substring(0, value.length() - 2)) * (value.endsWith("GB") ? 1024 : 1))
                : value;
    }

    private static Step patronictl(String arguments) {
        return new Step(Step.Action.SHELL, false, "patronictl " + arguments);
    }
}
