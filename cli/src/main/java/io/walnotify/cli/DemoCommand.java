package io.walnotify.cli;

import io.walnotify.WalNotifyException;
import io.walnotify.sandbox.demo.Demo;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "demo", description = "Run the whole system on local servers. It needs a checkout of the source.")
final class DemoCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Option(names = "--once", description = "Check what was received against what was sent, and stop.")
    boolean once;

    @Override
    public Integer call() {
        if (System.getProperty("walnotify.checkout") == null) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    "The demo's servers are not part of the released archive. Run 'bin/walnotify demo' in a checkout of the source.");
        }
        return Demo.run(once, spec.commandLine().getOut(), spec.commandLine().getErr());
    }
}
